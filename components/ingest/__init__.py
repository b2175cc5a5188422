"""The passes that check, split and shuffle rows, which `passes` runs in Beam.

TextIngest makes three. Reading (`spill`, with `times`) ends with a `plan` and its `classes`. Surveying (`survey`)
ends with a `splitter`. Writing (`writing`) ends with the profile. The last two get their rows from `ranges`, which
reads `spill_files`. Large data also has rounds of `merging` after the first pass.
"""
