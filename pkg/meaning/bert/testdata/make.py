"""Writes reference.json: how the publisher's library starts the vector of each text."""

import json
from pathlib import Path

from sentence_transformers import SentenceTransformer

TEXTS: list[str] = [
    "",
    "Priya is my manager",
    "Who's my BOSS?! (e.g. at work_place #4)",
    "Crème brûlée à São Paulo\tcosts €12.50\u00a0today",
    "東京 に 住んで います 🙂 Привет, мир",
    "zero\u200bwidth and antidisestablishmentarianism " + "x" * 101,
    "A long text is cut after its first tokens. " * 40,
]

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
rows = [json.dumps({"text": text, "start": [round(float(n), 5) for n in model.encode(text)[:12]]}) for text in TEXTS]
Path(__file__).with_name("reference.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")
