"""Token probabilities and limits through llama.cpp's own server, on a real small model."""

import json
import shutil

import pandas as pd
import pytest

import curation

from support import CAUSAL_MODEL, need, running

pytestmark = [pytest.mark.extras("any_llm", "gguf", "transformers"), pytest.mark.slow]


def write_gguf(path, words, model):
    """Save a Llama model as llama.cpp reads it, at full precision."""
    import gguf

    config, file = model.config, gguf.GGUFWriter(path, "llama")
    file.add_block_count(config.num_hidden_layers)
    file.add_context_length(config.max_position_embeddings)
    file.add_embedding_length(config.hidden_size)
    file.add_feed_forward_length(config.intermediate_size)
    file.add_head_count(config.num_attention_heads)
    file.add_head_count_kv(config.num_key_value_heads)
    file.add_layer_norm_rms_eps(config.rms_norm_eps)
    file.add_rope_freq_base(config.rope_parameters["rope_theta"])
    file.add_tokenizer_model("gpt2")
    file.add_tokenizer_pre("smollm")
    file.add_token_list(words.convert_ids_to_tokens(range(len(words))))
    file.add_token_types([3 if at in words.added_tokens_decoder else 1 for at in range(len(words))])
    merges = json.loads(words.backend_tokenizer.to_str())["model"]["merges"]
    file.add_token_merges([" ".join(pair) for pair in merges])
    file.add_eos_token_id(words.eos_token_id)
    file.add_add_bos_token(False)
    file.add_chat_template(words.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weights in model.state_dict().items():
        if (
            "q_proj" in name or "k_proj" in name
        ):  # llama.cpp pairs the rotated dimensions otherwise.
            halves = weights.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        file.add_tensor(names.get_name(name, (".weight",)), weights.numpy())
    file.write_header_to_file()
    file.write_kv_data_to_file()
    file.write_tensors_to_file()
    file.close()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    need(shutil.which("llama-server"), "llama.cpp's llama-server on the path")
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    words = AutoTokenizer.from_pretrained(CAUSAL_MODEL)
    model = AutoModelForCausalLM.from_pretrained(CAUSAL_MODEL, dtype=torch.float32)
    write_gguf(file := tmp_path_factory.mktemp("llama") / "model.gguf", words, model)
    with running("llama-server", "-m", file, "-c", "2048", "-t", "1") as address:
        yield f"{address}/v1", words, model.requires_grad_(False)
    file.unlink()


def test_the_servers_likelihoods_are_those_of_a_plain_pass(served, space):
    address, words, model = served
    curation.make_release(workspace=space)
    (template := space / "own.txt").write_text("Q: {question}\nA: {utterance}\nIs that a yes?")
    options = {"base_url": address, "templates": [str(template)], "workspace": space}
    row = curation.run_eval("1.0.0", "server:m", mode="likelihood", **options).iloc[0]
    assert (row["answers"], row["outside_top"]) == (3, 0)
    items = curation.export("items", workspace=space).set_index("id")
    for answer in curation.export("predictions", workspace=space).itertuples():
        question, utterance = items.loc[answer.item_id, ["question", "utterance"]]
        text = f"Answer with only one of: no, yes.\n\nQ: {question}\nA: {utterance}\nIs that a yes?"
        turn = [{"role": "user", "content": text}]
        inputs = words.apply_chat_template(turn, add_generation_prompt=True, return_tensors="pt")
        top = model(**inputs).logits[0, -1].softmax(-1).topk(20)
        tokens = [words.decode(token).strip().lower() for token in top.indices]
        shares = pd.Series(top.values.numpy()).groupby(tokens).sum()[["no", "yes"]]
        assert answer.probabilities[:2] == pytest.approx([*shares / shares.sum()], abs=0.01)


def test_the_server_keeps_to_the_limit_and_its_cut_offs_are_counted(served, space):
    curation.make_release(workspace=space)
    options = {"base_url": served[0], "templates": ["1"], "max_tokens": 2, "workspace": space}
    row = curation.run_eval("1.0.0", "server:m", mode="reasoning", **options).iloc[0]
    assert (row["cut_off"], row["answers"]) == (3, 0)
    assert pd.read_csv(row["answers_file"])["reply"].str.split().map(len).max() <= 2
