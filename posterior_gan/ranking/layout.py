"""What a ranking folder holds. Raters get only the files in its `sheets` folder."""

FORMAT_VERSION = 1
KEY, SHEETS = "key.json", "sheets"
ITEM = "item"
ASPECTS = ("coherence", "informativeness")
