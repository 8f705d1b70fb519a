"""Made-up requests, in which one word tells the class."""

import numpy as np
import pandas as pd

KINDS = np.array(["billing", "shipping", "fault"])
# The telling words, two for each class; the other words; and what parts words.
LANGUAGES = {
    "English": (
        "invoice refund parcel courier crash freeze",
        "please my the again today help very with order about team thanks",
        " ",
    ),
    "Chinese": (
        "发票 退款 包裹 快递 崩溃 卡死",
        "请问 我的 这个 再次 今天 帮忙 非常 关于 订单 团队 谢谢 你们",
        "",
    ),
    "Japanese": (
        "せいきゅう へんきん にもつ はいたつ エラー フリーズ",
        "また きょう です おねがい とても あの これ どうぞ",
        "",
    ),
    "Hindi": ("चालान वापसी पार्सल कूरियर खराबी अटकना", "कृपया मेरा फिर आज मदद बहुत साथ आदेश बारे टीम", " "),
}


def requests(n_rows, language="English", seed=0):
    """With a column "word" that the tests take out: each message's telling word."""
    rng, (keywords, fillers, space) = np.random.default_rng(seed), LANGUAGES[language]
    chosen = rng.permutation(np.arange(n_rows) % 6)
    words = np.array(keywords.split())[chosen]
    texts = [space.join(rng.permutation([word, *rng.choice(fillers.split(), 5)])) for word in words]
    return pd.DataFrame({"message": texts, "word": words, "kind": KINDS[chosen // 2]})
