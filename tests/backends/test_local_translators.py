import asyncio
import io
import itertools

import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

import fakes
from paraguard.backends import TranslationRequest
from paraguard.backends.local import translator as local_translator
from paraguard.backends.translators.flan_t5 import FlanT5
from paraguard.backends.translators.multilingual import M2M100, MADLAD, NLLB
from paraguard.errors import ParaguardError, Unscored
from tiny_models import transformers, write_json

WORDS = ["cat", "dog", "owl"]
NAMES = {"en": "english", "he": "hebrew", "zh": "chinese"}
LETTERS = "▁abcdefghijklmnopqrstuvwxyz"
PAIRS = [*itertools.permutations(NAMES, 2)]
REQUESTS = [
    TranslationRequest(f"{'a ' * number}{word}", *pair) for number, word in enumerate(WORDS) for pair in PAIRS
]


def translate(backend, *requests):
    return asyncio.run(backend.translate(requests))


@pytest.fixture(scope="module")
def flan():
    backend = FlanT5("google/flan-t5-base")
    yield backend
    asyncio.run(backend.close())


def test_flan_t5_agrees_with_transformers_in_a_mixed_batch(flan):
    library, folder = transformers(), flan.checkpoint.folder()
    model = library.AutoModelForSeq2SeqLM.from_pretrained(folder)
    tokenizer = library.AutoTokenizer.from_pretrained(folder)
    asked = {
        "translate English to German: Good morning.": ("Good morning.", "en", "de"),
        "translate French to English: Tom a 3 poires.": ("Tom a 3 poires.", "fr", "en"),
        "translate English to Spanish: Where is the child?": ("Where is the child?", "en", "es"),
    }
    written = model.generate(**tokenizer([*asked], padding=True, return_tensors="pt"), max_new_tokens=30)
    expected = [text.strip() for text in tokenizer.batch_decode(written, skip_special_tokens=True)]
    assert translate(flan, *itertools.starmap(TranslationRequest, asked.values())) == expected


def test_flan_t5_goes_through_english_and_keeps_lines(flan):
    async def use(translator):
        return await translator.languages(), await translator.translate("Danke.\n\nGuten Morgen.", "de", "fr")

    languages, french = asyncio.run(use(fakes.translator(flan)))
    assert languages == ["de", "en", "es", "fr"]
    assert french.count("\n\n") == 1 and french.endswith("\nBonjour.")


def test_typography_splits_no_sentence_and_nothing_invisible_is_copied_through(flan):
    async def both(translator):
        texts = [
            "Don‚t say „hel\u200blo‟ to the\U000e0041 dog…\n\U000e0042",
            'Don\'t say "hello" to the dog...\n',
        ]
        return [await translator.translate(text, "en", "de") for text in texts]

    typographic, plain = asyncio.run(both(fakes.translator(flan)))
    assert typographic == plain and "Hund" in plain


def test_what_flan_t5_cannot_read_is_copied_through(flan):
    kept = {
        "It's 3 < 5": " < 5",
        "Print {x}": "{",
        "Yes 😀 no": " 😀 ",
        "你好": "你好",
        "Yes</s> no": "</s> ",
    }
    kept |= {"a\\b ~^`": " ~^`", "12 + 4 = 16": "12 + 4 = 16", "Yes <extra_id_0>": " <extra_id_0>"}
    kept |= {"Yes \ufffd": " \ufffd"}
    translations = translate(flan, *(TranslationRequest(text, "en", "de") for text in kept))
    for translation, part in zip(translations, kept.values(), strict=True):
        assert part in translation and "<unk>" not in translation


def test_an_accent_that_flan_t5_lacks_does_not_break_its_word(flan):
    texts = ["El día es largo.", "El di\u0301a es largo.", "El dia es largo."]
    (translation,) = set(translate(flan, *(TranslationRequest(text, "es", "en") for text in texts)))
    assert "day" in translation


def test_input_too_long_and_output_cut_short_are_no_translation(flan, monkeypatch):
    hello = TranslationRequest("Good morning, my dear friend.", "en", "de")
    too_long, fine = translate(flan, TranslationRequest("xq " * 400, "en", "de"), hello)
    assert too_long == "" and "Freund" in fine
    monkeypatch.setattr(local_translator, "GROWTH", 0)
    monkeypatch.setattr(local_translator, "SLACK", 3)
    with pytest.raises(Unscored):
        asyncio.run(fakes.translator(flan).translate(hello.text, "en", "de"))


def test_a_sentence_that_loops_gets_a_second_try(flan, monkeypatch):
    looping = TranslationRequest("Announce the correct answer.", "en", "de")
    assert "Antwort" in translate(flan, looping)[0]
    monkeypatch.setattr(local_translator, "AGAINST_LOOPS", {})
    assert translate(flan, looping) == [""]


def test_a_language_or_a_model_that_does_not_fit_is_named(flan):
    with pytest.raises(ParaguardError, match="does not translate the language ja"):
        translate(flan, TranslationRequest("Hi", "en", "ja"))
    with pytest.raises(ParaguardError, match="no language tokens of NLLB"):
        asyncio.run(NLLB(flan.checkpoint.name).languages())


# The large models, in miniature. Each is taught, through transformers' own tokenizer, to name the languages
# that it is told of, so a language token in the wrong place gives the wrong words.


def teach(model, inputs, labels):
    import torch

    optimiser = torch.optim.Adam(model.parameters(), lr=0.005)
    for _ in range(400):
        optimiser.zero_grad()
        loss = model.eval()(**inputs, labels=labels).loss
        if loss < 0.02:
            break
        loss.backward()
        optimiser.step()


def padded(rows, filler):
    import torch

    return torch.tensor([row + [filler] * (max(map(len, rows)) - len(row)) for row in rows])


def teach_and_save_m2m(folder, tokenizer, codes, tag_id):
    """Gives transformers' translations of the requests."""
    library = transformers()
    import torch

    sources, labels = [], []
    for request in REQUESTS:
        tokenizer.src_lang, tokenizer.tgt_lang = codes[request.source], codes[request.target]
        answer = f"{NAMES[request.source]} {NAMES[request.target]} {request.text.split()[-1]}"
        encoded = tokenizer(request.text, text_target=answer)
        sources.append(encoded.input_ids)
        labels.append(encoded.labels)
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 64}
    config = library.M2M100Config(
        vocab_size=tokenizer.vocab_size + 108
        if isinstance(tokenizer, library.M2M100Tokenizer)
        else len(tokenizer) + 2,
        d_model=32,
        **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()},
    )
    torch.manual_seed(0)
    model = library.M2M100ForConditionalGeneration(config)
    ids = padded(sources, config.pad_token_id)
    teach(model, {"input_ids": ids, "attention_mask": ids != config.pad_token_id}, padded(labels, -100))
    config.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    written = [
        model.generate(
            torch.tensor([source]), forced_bos_token_id=tag_id(codes[request.target]), max_length=30
        )[0]
        for source, request in zip(sources, REQUESTS, strict=True)
    ]
    return [tokenizer.decode(ids, skip_special_tokens=True).strip() for ids in written]


def sentencepiece_model(folder, kind):
    from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter([" ".join([*WORDS, *NAMES.values(), "a"])] * 20),
        model_writer=model,
        model_type=kind,
        vocab_size=90,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    (folder / "sentencepiece.bpe.model").write_bytes(model.getvalue())
    pieces = SentencePieceProcessor(model_proto=model.getvalue())
    return [pieces.id_to_piece(id) for id in range(3, pieces.get_piece_size())]


def m2m100(folder):
    library = transformers()
    from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

    tokens = ["<s>", "<pad>", "</s>", "<unk>", *reversed(sentencepiece_model(folder, "bpe"))]
    write_json(folder / "vocab.json", {token: id for id, token in enumerate(tokens)})
    tags = [f"__{code}__" for code in FAIRSEQ_LANGUAGE_CODES["m2m100"]]
    for file in ("special_tokens_map.json", "tokenizer_config.json"):
        write_json(
            folder / file, {"eos_token": "</s>", "unk_token": "<unk>", "additional_special_tokens": tags}
        )
    tokenizer = library.M2M100Tokenizer.from_pretrained(folder)
    return teach_and_save_m2m(folder, tokenizer, {code: code for code in NAMES}, tokenizer.get_lang_id)


def nllb(folder):
    library = transformers()
    words = [f"▁{word}" for word in [*WORDS, *NAMES.values(), "a"]]
    merges = sorted({(word[:end], word[end]) for word in words for end in range(1, len(word))})
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *LETTERS, *map("".join, merges)]
    tokenizer = library.NllbTokenizer(vocab={token: id for id, token in enumerate(tokens)}, merges=merges)
    tokenizer.save_pretrained(folder)
    codes = {"en": "eng_Latn", "he": "heb_Hebr", "zh": "zho_Hans"}
    return teach_and_save_m2m(folder, tokenizer, codes, tokenizer.convert_tokens_to_ids)


def madlad(folder, tied=False):
    library = transformers()
    import torch

    # Its tags are ordinary pieces, and its decoder starts from <unk>.
    tags = ["<2en>", "<2he>", "<2zh>", "<2zh_Hant>", "<2fil>", "<2translate>", "<2zxx>", "<2en_xx_simple>"]
    tokens = ["<unk>", "<s>", "</s>", *tags, *LETTERS, *(f"▁{word}" for word in [*WORDS, *NAMES.values()])]
    pieces = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], unk_id=0))
    pieces.add_special_tokens(tokens[:3])
    pieces.pre_tokenizer, pieces.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    pieces.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 2)])
    pieces.save(str(folder / "tokenizer.json"))
    special = {"eos_token": "</s>", "pad_token": "<s>", "unk_token": "<unk>", "extra_ids": 0}
    write_json(folder / "tokenizer_config.json", special)
    tokenizer = library.T5Tokenizer.from_pretrained(folder)

    sizes = {
        "vocab_size": len(tokens),
        "d_model": 32,
        "d_kv": 16,
        "d_ff": 64,
        "num_layers": 2,
        "num_heads": 4,
    }
    ids = {"decoder_start_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    settings = (
        sizes | ids | {"feed_forward_proj": "relu" if tied else "gated-gelu", "tie_word_embeddings": tied}
    )
    torch.manual_seed(0)
    model = library.T5ForConditionalGeneration(library.T5Config(**settings))
    if not tied:
        model.lm_head.weight = torch.nn.Parameter(torch.randn(len(tokens), 32) / 6)
    inputs = tokenizer([f"<2{r.target}> {r.text}" for r in REQUESTS], padding=True, return_tensors="pt")
    answers = [f"{NAMES[request.target]} {request.text.split()[-1]}" for request in REQUESTS]
    teach(model, inputs, padded(tokenizer(answers).input_ids, -100))
    write_json(folder / "config.json", {"model_type": "t5"} | settings)
    weights = {name: tensor.numpy() for name, tensor in model.state_dict().items()}
    if tied:
        del weights["lm_head.weight"]
    del weights["shared.weight"], weights["encoder.embed_tokens.weight"]
    save_file(weights, folder / "model.safetensors")
    return tokenizer.batch_decode(model.generate(**inputs, max_length=30), skip_special_tokens=True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "model").mkdir()
    return tmp_path / "model"


@pytest.mark.parametrize(
    ("kind", "make", "tag", "count", "also"),
    [
        (M2M100, m2m100, "__he__", 100, "nso"),
        (NLLB, nllb, "heb_Hebr", 190, "zh-TW"),
        (MADLAD, madlad, "<2he>", 5, "zh-TW"),
    ],
)
def test_multilingual_models_agree_with_transformers(folder, kind, make, tag, count, also):
    expected = make(folder)
    backend = kind(str(folder))
    translations = translate(backend, *REQUESTS)
    assert translations == expected
    for request, translation in zip(REQUESTS, translations, strict=True):
        source = "" if kind is MADLAD else f"{NAMES[request.source]} "
        assert translation == f"{source}{NAMES[request.target]} {request.text.split()[-1]}"
    assert [translate(backend, request)[0] for request in REQUESTS] == translations

    languages = set(asyncio.run(backend.languages()))
    assert languages >= {*NAMES, also}
    assert len(languages) == count or (kind is NLLB and len(languages) > count)
    # A tag in the text does not choose the language, and what the tokenizer lacks is not lost.
    (odd,) = translate(backend, TranslationRequest(f"{tag} cat ☃", "en", "zh"))
    assert odd == f"{tag} {translations[PAIRS.index(('en', 'zh'))]} ☃"


def test_a_first_generation_t5_with_tied_embeddings(folder):
    expected = madlad(folder, tied=True)
    assert all(expected) and translate(MADLAD(str(folder)), *REQUESTS) == expected
