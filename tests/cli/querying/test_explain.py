import json


def test_explain_finds_the_telling_word(trained, cli):
    found = json.loads(cli("explain", trained.out, "the plot is quite dull", "--json").stdout)
    strongest = max(found["words"], key=lambda word: word["effect"])
    assert (found["label"], strongest["text"], strongest["start"]) == ("neg", "dull", 18)
