"""Made-up texts whose meaning is known."""

import numpy as np
import polars as pl

FILLER = [a + b + c for a in ("ka", "mo", "ti", "ru") for b in "lnprs" for c in ("ax", "eq", "uz")]
# Words that mean nothing, bad ones, good ones, and what goes between them.
ENGLISH = FILLER, ["dreadful", "flimsy"], ["splendid", "sturdy"], " "
CHINESE = list("的一是在有人这中大为上个国我以要他时来用"), ["难吃", "太慢"], ["美味", "很快"], ""
THAI = ["อาหาร", "ร้าน", "วันนี้", "ราคา", "บริการ", "กิน", "และ"], ["แย่", "ช้า"], ["อร่อย", "เร็ว"], ""
HINDI = ["खाना", "दुकान", "आज", "कीमत", "सेवा", "और", "यह"], ["बुरा", "धीमा"], ["बढ़िया", "तेज़"], " "


def reviews(rows, seed=0, language=ENGLISH, words=10):
    """One word of each text gives its label away."""
    filler, *telling, space = language
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % 2)
    texts = [
        space.join(random.permutation([*random.choice(filler, words), random.choice(telling[it])]))
        for it in y
    ]
    return pl.DataFrame({"review": texts, "y": y})


def babble(rows, seed=0):
    """Texts with enough rare words to memorise each row by, and labels that ignore them."""
    random = np.random.default_rng(seed)
    texts = [" ".join(f"w{it}" for it in random.integers(2 * rows, size=12)) for _ in range(rows)]
    return pl.DataFrame({"review": texts, "y": random.permutation(np.arange(rows) % 2)})
