import csv


def test_audit_finds_the_mislabelled_rows_of_every_split_and_writes_no_formula(trained, cli, tmp_path):
    cli("audit", trained.out, "--top", 3, "--csv", tmp_path / "audit.csv")
    with (tmp_path / "audit.csv").open(encoding="utf-8-sig", newline="") as file:
        found = {(row["split"] == "test", row["line"], row["suggested"], row["text"]) for row in csv.DictReader(file)}
    assert found == {
        (True, "81", "pos", "a charming and moving superb story"),
        (False, "502", "pos", "'=SUM(1) gorgeous witty superb"),
        (False, "503", "neg", "a dull and tedious awful film"),
    }
