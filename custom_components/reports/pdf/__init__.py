"""A patient's report, drawn from the rows and the files that the pages show."""
