"""The sections. Each asks the library about a `Study`, and returns blocks of data."""
