import pytest
from hypothesis import given
from hypothesis import strategies as st

from textmill.config.errors import InputError
from textmill.config.sections.search import Span
from textmill.formats.records.search import Trial
from textmill.models.classifiers.networks.encoder import FROZEN
from textmill.models.classifiers.networks.registry import MODELS, find_model, network_keys
from textmill.models.classifiers.search.sampler import next_values, values_of
from textmill.models.classifiers.search.space import Space, check_search, models_to_search, ranges_for
from textmill.pipeline.settings import read_settings


def sections(**given):
    settings = read_settings({key.replace("__", "."): value for key, value in given.items()})
    return settings.search, settings.classifier


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [("5m", 300), ("90s", 90), ("1h30m", 5400), ("1.5H", 5400), ("2 minutes", 120), ("45", 45), (45, 45)],
)
def test_a_time_is_read_as_people_write_it(typed, seconds):
    assert sections(search__time=typed)[0].time == seconds


@pytest.mark.parametrize("typed", ["soon", "5ms", "1h30", "-5m", "0", "5 days", "1,5m", "", "5:00"])
def test_an_unclear_time_is_refused(typed):
    with pytest.raises(InputError, match=r"search\.time"):
        sections(search__time=typed)


@pytest.mark.parametrize("model", [*MODELS, FROZEN])
def test_each_model_has_ranges_that_it_could_be_given(model):
    ranges = find_model(model).ranges
    assert ranges and set(ranges) <= network_keys(model)
    check_search(*sections(search__ranges={f"{model}.{key}": own for key, own in ranges.items()}), has_encoder=True)


def test_a_key_that_is_set_stays_fixed_and_given_ranges_replace_all_the_usual_ones():
    assert "dropout" in ranges_for("cnn", *sections())
    assert "dropout" not in ranges_for("cnn", *sections(classifier__dropout=0.2))
    given = sections(search__ranges={"classifier.dropout": [0.1], "cnn.dropout": [0.2], "gru_units": [8]})
    assert ranges_for("ngram", *given) == {"dropout": [0.1]}
    assert ranges_for("cnn", *given) == {"dropout": [0.2]}
    assert models_to_search(*given, usual=["ngram"]) == ["ngram", "cnn", "bigru"]


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({"search__ranges": {"text.lowercase": [True]}}, "a key of the `classifier` section"),
        ({"search__ranges": {"ngram.filters": [8]}}, "a key of the `classifier` section"),
        ({"search__ranges": {"metric": ["accuracy"]}}, "a key of the `classifier` section"),
        ({"search__ranges": {"dropout": {"low": 0, "high": 1}}}, "value 1.0: Input should be less than 1"),
        ({"search__ranges": {"epochs": {"low": 1.5, "high": 4}}}, "valid integer"),
        ({"search__ranges": {"decay": {"low": 0, "high": 1}}}, r"Write \[true, false\]"),
        ({"search__ranges": {"dropout": {"low": 0.5, "high": 0.1}}}, "low must not be above high"),
        ({"search__ranges": {"dropout": 0.5}}, "a list of choices"),
        ({"search__ranges": {"filters": [8]}, "classifier__model": "ngram"}, "tries no cnn"),
        ({"search__ranges": {"encoder.epochs": [8]}}, "Add --encoder"),
        ({"search__ranges": {"dropout": {"low": 0.5}}}, "a list of choices"),
        ({"search__ranges__cnn__filters": [0]}, "gives `cnn.filters` the value 0"),
        ({"search__models": ["svm"]}, "choose from ngram"),
        ({"classifier__networks": [{"dropout": 0.1}]}, "give each network a `model`"),
        ({"classifier__networks": [{"model": "ngram", "filters": 8}]}, "`filters` is not a setting of one ngram"),
        ({"classifier__networks": [{"model": "cnn", "filters": 0}]}, "cnn's `filters`"),
        ({"classifier__networks": [{"model": "cnn"}], "classifier__model": "cnn"}, "it is for `auto`"),
    ],
)
def test_what_cannot_be_tried_is_refused_with_advice(given, advice):
    with pytest.raises(InputError, match=advice):
        check_search(*sections(**given), has_encoder=False)


def draw(space, count, seed, loss=lambda values: 1.0):
    trials = []
    while len(trials) < count and (drawn := next_values(space, trials, seed)):
        values = values_of(space, drawn)
        trials.append(Trial(values=values, drawn=drawn, relative_loss=loss(values)))
    return [trial.values for trial in trials]


@given(st.floats(1e-5, 1), st.floats(1, 100), st.booleans(), st.integers(0, 2**31 - 1))
def test_draws_keep_to_their_spans_and_types(low, factor, log, seed):
    ranges = {"learning_rate": Span(low=low, high=low * factor, log=log), "epochs": Span(low=2, high=9, log=log)}
    for values in draw(Space({"model": "cnn"}, ranges), 5, seed):
        assert low <= values["learning_rate"] <= low * factor
        assert type(values["epochs"]) is int and 2 <= values["epochs"] <= 9


@given(st.integers(0, 2**31 - 1))
def test_a_grid_is_tried_once_each_and_then_ends(seed):
    tried = draw(Space({"model": "cnn"}, {"widths": [[1], [2, 3]], "max_norm": [None, 3]}), 10, seed)
    assert sorted(repr((own["widths"], own["max_norm"])) for own in tried) == sorted(
        repr((widths, norm)) for widths in ([1], [2, 3]) for norm in (None, 3.0)
    )


def test_draws_move_towards_what_has_worked():
    space = Space({"model": "cnn"}, {"dropout": Span(low=0, high=0.9)})
    tried = draw(space, 20, seed=0, loss=lambda values: abs(values["dropout"] - 0.8))
    assert sum(values["dropout"] > 0.6 for values in tried[10:]) >= 7
