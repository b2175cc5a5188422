"""The mistakes that can be found before TensorFlow loads."""

import importlib.util
from pathlib import Path

from ..config.errors import InputError
from ..config.job import WORD2VEC, Job
from ..config.secrets import expand_variables
from ..formats.records.manifest import EXTRA
from ..formats.sources import check_corpus, check_table
from ..formats.storage import check_url, is_remote
from ..formats.vectors.files import check_vector_file
from ..formats.vectors.scores import read_word_tests
from ..models.classifiers.networks.encoder import FROZEN
from ..models.classifiers.networks.registry import features_read_by
from ..models.classifiers.search.space import check_search
from ..models.encoders.sources import AUTO, check_name
from ..serving.store import find_export
from .continuing import with_inherited_settings
from .workspace.layout import check_is_folder


def check(job: Job) -> None:
    """Raise an InputError for whatever the settings, or the start of each source, show to be wrong."""
    check_request(job)
    expand_variables(job.settings.runtime.beam_args)  # raises if one is not set
    if job.verb == "embed":
        check_corpus(job.data, job.settings.data)
        read_word_tests(job.settings.word2vec)
        with_inherited_settings(job)  # raises if --from names no vectors, or ones that do not fit
    else:
        _check_training_sources(job)
        _check_own_model_exists(job.own_module)
        if job.settings.encoder.name:
            check_name(job.settings.encoder.name)


def check_request(job: Job) -> None:
    """The checks that open no file, which hold also for a job that will run elsewhere."""
    check_is_folder(job.out)
    for address in filter(None, (*job.sources.values(), job.settings.runtime.artifact_root)):
        check_url(address)
    if job.start_from and is_remote(job.start_from):
        raise InputError("--from takes the folder of a workspace or of a version. Copy the version to a folder first.")
    if job.verb == "train":
        _check_model(job)
        _check_encoder(job)
        check_search(job.settings.search, job.settings.classifier, bool(job.settings.encoder.name))


def vector_file(vectors: str) -> str:
    """The file that --vectors means, which may name a workspace."""
    if Path(vectors).is_dir():
        return str(find_export(Path(vectors), "embeddings") / EXTRA / "vectors.txt")
    return vectors


def _check_training_sources(job: Job) -> None:
    settings = job.settings.data
    check_table(job.data, settings, columns=[settings.group_column, settings.time_column, settings.weight_column])
    for source in filter(None, (job.test, job.validation)):
        check_table(source, settings)
    if job.unlabelled:
        check_corpus(job.unlabelled, settings)
    if job.corpus:
        check_corpus(job.corpus, settings)
    elif job.vectors and not job.trains_vectors and not is_remote(job.vectors):  # a store may need Beam's options
        check_vector_file(vector_file(job.vectors), job.settings.vectors)


def _check_own_model_exists(module: str | None) -> None:
    if module and not importlib.util.find_spec(module.partition(".")[0]):
        raise InputError(f"Cannot find the module {module} of classifier.model. Put its folder on PYTHONPATH.")


def _check_model(job: Job) -> None:
    """Refuse a model, tokeniser and word vectors that do not go together."""
    classifier, tokenizer = job.settings.classifier, job.settings.text.tokenizer
    has_vectors = job.has_vectors
    if job.corpus and job.vectors not in (None, WORD2VEC):
        raise InputError("--corpus is for training word vectors, but --vectors names ready ones. Give only one.")
    if has_vectors and not features_read_by(classifier.model).tokenizer:
        raise InputError(
            f"The {classifier.model} model uses no word vectors. Leave out --vectors and --corpus, or use --model auto."
        )
    if has_vectors and tokenizer not in (None, "word"):
        raise InputError(f"Word vectors need text.tokenizer=word, not {tokenizer}.")
    if not has_vectors and classifier.embeddings in ("static", "non_static", "two_channel"):
        raise InputError(f"classifier.embeddings={classifier.embeddings} starts from word vectors. Give --vectors.")
    if has_vectors and classifier.embeddings in ("random", "one_hot"):
        raise InputError(f"classifier.embeddings={classifier.embeddings} would ignore the word vectors. Give only one.")


def _check_encoder(job: Job) -> None:
    encoder = job.settings.encoder
    if encoder.name == AUTO and encoder.revision:
        raise InputError("encoder.revision belongs to one model, and `auto` may choose another. Give --encoder NAME.")
    if not encoder.name and any(own["model"] == FROZEN for own in job.settings.classifier.networks or []):
        raise InputError(
            f"classifier.networks has settings for an encoder. Add --encoder, or remove `model: {FROZEN}`."
        )
    has_other_model = job.has_vectors or job.settings.classifier.model != AUTO
    if encoder.name and not encoder.blend and has_other_model:
        raise InputError("With encoder.blend=false the encoder is the only model. Leave out --model and --vectors.")
