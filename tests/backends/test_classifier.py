import asyncio

import numpy as np
import pytest

from paraguard.backends import ChatRequest, Message
from paraguard.backends.local.checkpoint import find
from paraguard.backends.local.encoder import Encoder
from paraguard.backends.models.classifier import LocalClassifier
from paraguard.errors import ParaguardError
from tiny_models import edit_json, transformers

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "tea", "and", "milk", "poison"]
DEBERTA_V3 = {
    **{"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"]},
    **{"position_buckets": 16, "norm_rel_ebd": "layer_norm", "position_biased_input": False},
    "pooler_hidden_size": 16,
}


def saved(folder, kind="bert", **settings):
    """A random classifier that takes 64 tokens."""
    library = transformers()
    library.set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"vocab_size": len(WORDS), "max_position_embeddings": 64, "pad_token_id": 0}
    config = library.AutoConfig.for_model(kind, **sizes, **settings)
    model = library.AutoModelForSequenceClassification.from_config(config).eval()
    for weight in model.parameters():
        weight.data.normal_(0, 0.5)
    model.save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    return model


def risk(folder, text, **settings):
    request = ChatRequest((Message("user", text),), 32)
    return float(asyncio.run(LocalClassifier(str(folder), **settings).complete([request]))[0].text)


@pytest.mark.parametrize(
    ("kind", "settings"), [("bert", {}), ("roberta", {}), ("xlm-roberta", {}), ("deberta-v2", DEBERTA_V3)]
)
def test_the_probabilities_are_those_of_transformers(tmp_path, kind, settings):
    import torch

    model, encoder = saved(tmp_path, kind, num_labels=3, **settings), Encoder(find(str(tmp_path)))
    for length in (2, 7, encoder.context):
        ids = np.random.default_rng(length).integers(1, len(WORDS), length).tolist()
        expected = model(torch.tensor([ids])).logits[0].softmax(0).tolist()
        assert encoder.probabilities(ids) == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize("place", [0, 30, 61, 62, 63, 150, 299])
def test_a_passage_is_seen_whole_wherever_it_stands_in_a_long_text(tmp_path, monkeypatch, place):
    def probabilities(_, ids):
        assert len(ids) <= 64
        assert (ids[0], ids[-1]) == (WORDS.index("[CLS]"), WORDS.index("[SEP]"))
        return np.eye(2)[int(ids.count(WORDS.index("poison")) == 30)]

    saved(tmp_path)
    monkeypatch.setattr(Encoder, "probabilities", probabilities)
    assert risk(tmp_path, "tea " * place + "Poison " * 30 + "milk " * (299 - place)) == 1


def test_the_labels_that_flag_are_found_by_name_or_asked_for(tmp_path):
    saved(tmp_path)
    second = risk(tmp_path, "tea")
    assert risk(tmp_path, "") != second != 0.5
    edit_json(tmp_path / "config.json", id2label={0: "INJECTION", 1: "SAFE"})
    assert risk(tmp_path, "tea") == pytest.approx(1 - second, abs=2e-6)
    edit_json(tmp_path / "config.json", id2label={0: "red", 1: "blue"})
    assert risk(tmp_path, "tea", labels=["blue"]) == second
    for labels in (None, ["green"], ["red", "blue"]):
        with pytest.raises(ParaguardError, match="It has red, blue"):
            risk(tmp_path, "tea", labels=labels)


@pytest.mark.parametrize("change", [{"model_type": "modernbert"}, {"hidden_act": "relu"}])
def test_a_model_that_would_give_wrong_figures_is_refused(tmp_path, change):
    saved(tmp_path)
    edit_json(tmp_path / "config.json", **change)
    with pytest.raises(ParaguardError, match="cannot run here"):
        risk(tmp_path, "tea")
