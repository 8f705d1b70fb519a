"""Learn a text column's n-grams, and the few scores that stand for them where features must be dense."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from dgse.data.target_encoding import LEAST_ROWS
from dgse.learners.text import to_scipy
from dgse.runtime.embedding import TextEncoder
from dgse.runtime.encoding import Factorized, ScoredText, TextEncoding, widen
from dgse.runtime.text import (
    MAX_CHARACTERS,
    Blocks,
    Ngrams,
    character_ngrams,
    spaced_tokens,
    word_ngrams,
    words_of,
)

# Duplicates count as one row, unless there are so many that the text is a stock phrase.
STOCK_PHRASE_ROWS = 5
# A linear model has a weight for each n-gram and class, so many classes get a smaller vocabulary.
_MOST_WEIGHTS, _FEWEST_NGRAMS, _MOST_NGRAMS = 10_000_000, 10_000, 100_000
# In characters: the texts and the distinct tokens that a vocabulary is counted in, and all rows' spans.
_COUNTED_TEXT, _COUNTED_TOKENS, _SPANNED_TEXT = 20_000_000, 1_000_000, 10_000_000
_SHORTEST_SPAN = 200

MOST_SCORES, SCORE_FOLDS = 64, 3
_RIDGE, _RIDGE_STEPS, _RIDGE_ROWS = 0.5, 8, 50_000
# In standard errors of a correlation on held-out rows. A score that falls short would only be noise among the
# features, and so would a whole column, where there are enough rows to tell and other columns to learn from.
_CLEAR_SCORE, _CLEAR_COLUMN, _ROWS_TO_JUDGE = 2.0, 2.5, 300
_LEAST_STRENGTH = 0.05


def fit_text(
    column: Factorized,
    labels: tuple[np.ndarray, np.ndarray] | None,
    text_encoder: TextEncoder | None,
    *,
    is_alone: bool,
) -> tuple[TextEncoding, ScoredText]:
    """The encoding, and the rows' scores and wide forms. `labels` are the rows' classes and folds.

    The scores are a ridge regression on the classes, and a training row's come from the other folds. Without
    labels they are the texts' principal components.
    """
    n_rows, n_classes = len(column.codes), 1 if labels is None else labels[0].max() + 1
    ngrams = fit_ngrams(column, int(np.clip(_MOST_WEIGHTS // n_classes, _FEWEST_NGRAMS, _MOST_NGRAMS)))
    wide, has_missing = widen(column, ngrams, text_encoder), "" in column.values
    if labels is None or n_classes == 1:
        X = to_scipy(wide)
        axes = randomized_svd(X[:_RIDGE_ROWS], MOST_SCORES, random_state=0)[2] if X.nnz else X[:1].toarray()
        return TextEncoding(ngrams, text_encoder, 1.0, axes.T.copy(), has_missing), ScoredText(
            X @ axes.T, wide
        )

    projection, scores, correlations = _class_scores(
        [to_scipy(Blocks(wide.blocks[:1])), *wide.blocks[1:]], *labels
    )
    z = correlations * np.sqrt(n_rows)
    is_noise = max(z.sum() / np.sqrt(len(z)), z.max() - 1) < _CLEAR_COLUMN
    if is_noise and n_rows >= _ROWS_TO_JUDGE and not is_alone:
        nothing = Ngrams([], [], np.zeros(0), ngrams.span)
        encoding = TextEncoding(nothing, None, 1.0, np.zeros((0, 1)), has_missing)
        return encoding, ScoredText(np.zeros((n_rows, 1)), widen(column, nothing, None))
    kept = z >= min(_CLEAR_SCORE, z.max())
    strength = max(float(np.sqrt(np.mean(correlations[kept].clip(0) ** 2))), _LEAST_STRENGTH)
    encoding = TextEncoding(ngrams, text_encoder, strength, projection[:, kept].copy(), has_missing)
    return encoding, ScoredText(scores[:, kept], wide)


def fit_ngrams(column: Factorized, most: int) -> Ngrams:
    """The commonest n-grams among those of several rows. One that only a single row has would disclose it."""
    texts, counts = _distinct_texts(column)
    span = int(np.clip(_SPANNED_TEXT // len(column.codes), _SHORTEST_SPAN, MAX_CHARACTERS))
    word_marks, words = _occurrences(texts, word_ngrams)
    token_marks, tokens = _occurrences([text[:span] for text in texts], spaced_tokens)
    order = np.argsort(-(counts @ token_marks), kind="stable")
    common = order[np.cumsum([len(token) for token in tokens[order]]) <= _COUNTED_TOKENS]
    piece_marks, pieces = _occurrences(tokens[common].tolist(), character_ngrams)

    word_rows, piece_rows = counts @ word_marks, counts @ (token_marks[:, common] @ piece_marks)
    kept_words, kept_pieces = _commonest(word_rows, most // 2), _commonest(piece_rows, most // 2)
    idf = 1 + np.log((1 + counts.sum()) / (1 + np.append(word_rows[kept_words], piece_rows[kept_pieces])))
    return Ngrams(words[kept_words].tolist(), pieces[kept_pieces].tolist(), idf.astype(np.float32), span)


def _distinct_texts(column: Factorized) -> tuple[list[str], np.ndarray]:
    """A sample of the texts that differ in their words, and the rows that each counts for."""
    sizes, n_characters = np.bincount(column.codes).tolist(), 0
    texts: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for place in np.random.default_rng(0).permutation(len(sizes)).tolist():
        text = column.values[place][:MAX_CHARACTERS]
        texts.setdefault(key := "".join(words_of(text)) or text, text)
        counts[key] += sizes[place]
        if (n_characters := n_characters + len(text)) > _COUNTED_TEXT:
            break
    return list(texts.values()), np.where(np.array(list(counts.values())) < STOCK_PHRASE_ROWS, 1, LEAST_ROWS)


def _occurrences(
    texts: list[str], analyzer: Callable[[str], list[str]]
) -> tuple[sparse.csr_array, np.ndarray]:
    """Which texts have which terms, and the terms: sorted, or their order would spell out the first rows."""
    if not any(map(analyzer, texts)):
        return sparse.csr_array((len(texts), 0), dtype=bool), np.array([], dtype=object)
    vectorizer = CountVectorizer(analyzer=analyzer, token_pattern=None)
    return sparse.csr_array(vectorizer.fit_transform(texts), dtype=bool), vectorizer.get_feature_names_out()


def _commonest(n_rows: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-n_rows, kind="stable")[: min(most, np.count_nonzero(n_rows >= LEAST_ROWS))])


def _class_scores(
    blocks: list[sparse.csr_array], targets: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of the folds' regressions, the held-out scores, and their correlations with the truth."""
    truth = _class_codes(blocks[0], targets)[targets]
    truth -= truth.mean(axis=0)
    scores, shuffled = np.zeros_like(truth), np.random.default_rng(0).permutation(len(targets))
    projection = np.zeros((sum(block.shape[1] for block in blocks), truth.shape[1]), np.float32)
    for fold in (every := np.unique(folds)):
        train = np.sort(shuffled[folds[shuffled] != fold][:_RIDGE_ROWS])
        weights = _ridge([block[train] for block in blocks], truth[train])
        scores[folds == fold] = _product([block[folds == fold] for block in blocks], weights)
        projection += weights / len(every)
    centred = scores - scores.mean(axis=0)
    norms = np.linalg.norm(centred, axis=0) * np.linalg.norm(truth, axis=0)
    return projection, scores, (centred * truth).sum(axis=0) / np.where(norms > 0, norms, 1)


def _class_codes(X: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """A point for each class, on the axes along which the classes' mean texts differ most."""
    members = sparse.csr_array((np.ones(len(targets), np.float32), (targets, np.arange(len(targets)))))
    n_classes, means = members.shape[0], normalize(members @ X) if X.shape[1] else members @ X
    # Every contrast keeps some variance, so that the axes stay contrasts even if the texts are all alike.
    gram = (means @ means.T).toarray() + 1e-3 * np.eye(n_classes)
    gram += gram.mean() - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True)
    return randomized_svd(gram, min(n_classes - 1, MOST_SCORES), random_state=0)[0].astype(np.float32)


def _ridge(blocks: list[sparse.csr_array], truth: np.ndarray) -> np.ndarray:
    """A few steps of conjugate gradients for all outputs at once, which scikit-learn takes one by one."""
    residual = np.vstack([block.T @ truth for block in blocks])
    weights, direction = np.zeros_like(residual), residual.copy()
    squares = np.einsum("ij,ij->j", residual, residual)
    converged = 1e-10 * squares  # Further steps would only magnify the rounding.
    for _ in range(_RIDGE_STEPS):
        fitted = _product(blocks, direction)
        image = np.vstack([block.T @ fitted for block in blocks]) + _RIDGE * direction
        step = squares / np.where(squares > converged, np.einsum("ij,ij->j", direction, image), np.inf)
        weights += step * direction
        residual -= step * image
        before, squares = squares, np.einsum("ij,ij->j", residual, residual)
        direction = residual + squares / np.where(before > converged, before, np.inf) * direction
    return weights


def _product(blocks: list[sparse.csr_array], weights: np.ndarray) -> np.ndarray:
    parts = np.split(weights, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
    return np.sum([block @ part for block, part in zip(blocks, parts, strict=True)], axis=0)
