"""What a ranking folder holds. Raters get only the files in its `sheets` folder."""

# A key of ranks is of the first version, and one of ratings of the second.
RANKS_VERSION, RATINGS_VERSION = 1, 2
KEY, SHEETS = "key.json", "sheets"
ITEM = "item"
ASPECTS = ("coherence", "informativeness")
RATING, BEST_RATING = "rating", 5
