import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.config.sections.classifier import ClassifierSettings
from textmill.models.classifiers.networks.registry import MODELS, find_model
from textmill.models.classifiers.training import sizing
from textmill.models.classifiers.training.sizing import Workload, batch_growth, default_epochs
from textmill.models.classifiers.training.trainer import NetworkTrainer
from textmill.models.devices import mirrored_strategy


@pytest.mark.parametrize(
    ("model", "work", "batch_size", "rate"),
    [
        ("cnn", Workload(1, False, 10**6, 2), 50, 1e-3),
        ("cnn", Workload(2, False, 10**6, 2), 100, 1.414e-3),
        ("cnn", Workload(1, True, 10**6, 2), 200, 2e-3),
        ("cnn", Workload(8, True, 10**6, 2), 1600, 4e-3),
        ("cnn", Workload(8, True, 10**4, 2), 200, 2e-3),
        ("cnn", Workload(1, True, 10**6, 2, padded_length=2048), 50, 1e-3),
        ("ngram", Workload(1, False, 50_000, 2), 32, 9.6),
        ("ngram", Workload(1, False, 10**6, 2), 512, 9.6),
        ("ngram", Workload(8, True, 10**6, 2), 8192, 9.6),
        ("ngram", Workload(1, True, 10**6, 10_000), 32, 9.6),
        ("fine-tuned-encoder", Workload(4, True, 10**5, 2), 128, 1e-3),
    ],
)
def test_batches_and_rates_follow_the_devices_and_the_data(model, work, batch_size, rate):
    recipe = find_model(model).recipe
    sized = recipe.grown(batch_growth(recipe, work))
    assert (sized.batch_size, sized.learning_rate) == (batch_size, pytest.approx(rate, rel=1e-3))


@pytest.mark.parametrize(
    ("model", "rows", "epochs"), [("ngram", 64, 75), ("ngram", 400_000, 6), ("ngram", 10**6, 4), ("cnn", 10**6, 20)]
)
def test_epochs_follow_the_rows(model, rows, epochs):
    assert default_epochs(MODELS[model].recipe, rows) == epochs


def test_ngram_takes_fewer_and_longer_steps_above_a_thousand_labels():
    usual, many = (MODELS["ngram"].recipe_for(labels) for labels in (1000, 1001))
    assert (usual.epochs, many.epochs) == (6, 3) and many.learning_rate > usual.learning_rate
    assert MODELS["cnn"].recipe_for(1001) == MODELS["cnn"].recipe


@given(
    st.sampled_from(list(MODELS)),
    st.builds(
        Workload, st.integers(1, 16), st.booleans(), st.integers(1, 10**7), st.integers(2, 10**4), st.integers(1, 2048)
    ),
)
def test_a_grown_batch_leaves_enough_steps_and_fits_each_device(model, work):
    recipe = MODELS[model].recipe
    batch_size = recipe.grown(batch_growth(recipe, work)).batch_size
    assert batch_size == recipe.batch_size or work.rows // batch_size >= sizing.LEAST_STEPS_PER_EPOCH
    own_rows = batch_size / work.replicas
    assert own_rows <= recipe.batch_size or own_rows * max(work.labels, work.padded_length) <= 1 << 17


@pytest.mark.parametrize(("model", "batch_size"), [("ngram", None), ("average", None), ("average", 300)])
def test_batches_sized_for_two_gpus_learn_on_two_devices_and_a_given_size_stays(
    model, batch_size, builder_of, rows_of, tmp_path, monkeypatch
):
    monkeypatch.setattr(sizing, "LEAST_STEPS_PER_EPOCH", 10)
    monkeypatch.setattr(sizing, "LEAST_STEPS_IN_ALL", 10)
    ids, labels = [[word, 29] for word in range(1, 21)], "ab" * 10
    trainer = NetworkTrainer(builder_of(), mirrored_strategy(2), tmp_path, sizes_for_gpus=True)
    settings = ClassifierSettings(model=model, batch_size=batch_size, epochs=4)
    saved = trainer.train(model, settings, rows_of(ids * 128, labels * 128), rows_of(ids, labels))
    assert saved.record.history[-1].validation_score == 1
    assert saved.record.notes == ([] if batch_size else [f"{model} trained in batches of 256 rows."])
