import random

import pytest

from textmill.config.nodes import TextTransformConfig
from textmill.transforms.plan import FeaturePlan

WITH_CHARACTERS = {"word_ngrams": 2, "char_ngrams": 5}


def plan_for(texts, rows=None, tokenizer="word", **text):
    return FeaturePlan.fit(texts, rows or len(texts), TextTransformConfig(text=text, tokenizer=tokenizer, ngrams=True))


@pytest.fixture(scope="module")
def short_texts(reviews):
    return [text for text, _ in reviews(100)]


def test_a_few_very_long_texts_change_no_default(short_texts):
    plan = plan_for([*short_texts, *["lorem ipsum " * 10_000] * 2])
    assert plan.longest_ngrams == plan_for(short_texts).longest_ngrams == WITH_CHARACTERS
    assert plan.max_length <= 16 * 11 and plan.truncated_share == 2 / 102


def test_texts_that_are_typically_long_are_read_whole_and_by_words_alone(short_texts):
    plan = plan_for([*short_texts[:9], *["lorem ipsum " * 200] * 10])
    assert (plan.longest_ngrams, plan.max_length) == ({"word_ngrams": 2}, 400)


def test_on_large_data_runs_of_words_replace_characters_unless_the_user_chooses(short_texts):
    assert plan_for(short_texts, 10**6).longest_ngrams == {"word_ngrams": 3}
    assert plan_for(short_texts, 10**6, char_ngrams=5).longest_ngrams == WITH_CHARACTERS
    assert plan_for(short_texts, 10**6, char_ngrams=0).longest_ngrams == {"word_ngrams": 2}
    assert plan_for(short_texts, 10**6, word_ngrams=1).longest_ngrams == {"word_ngrams": 1}


@pytest.mark.parametrize("letters", ["abcdefghijklm", "好吃难送餐快慢"], ids=["names", "Chinese"])
def test_large_data_keeps_characters_where_words_are_rare_or_are_letters(letters):
    chance = random.Random(0)
    texts = ["".join(chance.choices(letters, k=8)) for _ in range(200)]
    assert plan_for(texts, 10**7).longest_ngrams == WITH_CHARACTERS
