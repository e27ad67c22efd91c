"""The stages of the search. Each tries one family of candidates."""
