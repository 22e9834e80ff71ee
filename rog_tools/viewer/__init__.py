"""The page that `rog view` serves."""
