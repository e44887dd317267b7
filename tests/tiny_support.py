"""A tiny model with random weights for each family, saved as a folder."""

_SIZES = {"hidden_size": 32, "num_hidden_layers": 2}
_ATTENTION = _SIZES | {"intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
_HEADS = _ATTENTION | {"head_dim": 8}
_SLIDING = _HEADS | {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]}
_VISION = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
_IMAGE = _VISION | {"image_size": 28, "patch_size": 14}
_BART = {"d_model": 32, **{f"{side}_layers": 1 for side in ("encoder", "decoder")}}
_BART |= {
    f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("attention_heads", "ffn_dim")
}
_LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2}
FAMILIES = {
    "llama": (_ATTENTION, None),
    "gemma3": (_SLIDING, _IMAGE),
    "gemma4": (_SLIDING | {"global_head_dim": 8, "hidden_size_per_layer_input": 4}, _VISION),
    "qwen3_5": (
        _ATTENTION
        | _LINEAR
        | {"linear_num_value_heads": 2, "layer_types": ["linear_attention", "full_attention"]},
        {
            "depth": 1,
            "hidden_size": 16,
            "intermediate_size": 16,
            "num_heads": 2,
            "out_hidden_size": 32,
        },
    ),
    "llama4": (
        _HEADS | {"intermediate_size_mlp": 48, "num_local_experts": 2, "attention_chunk_size": 8},
        _IMAGE | {"vision_output_dim": 16, "projector_input_dim": 16, "projector_output_dim": 16},
    ),
    "mamba": (_SIZES | {"state_size": 4}, None),
    "jamba": (
        _ATTENTION
        | {
            "attn_layer_period": 2,
            "attn_layer_offset": 1,
            "num_experts": 2,
            "use_mamba_kernels": False,
        },
        None,
    ),
    "rwkv": (_SIZES, None),
    "t5": (
        {"d_model": 32, "d_ff": 32, "d_kv": 8, "num_layers": 2, "decoder_start_token_id": 0},
        None,
    ),
    "bart": (_BART | {"decoder_start_token_id": 2}, None),
}
"""The settings of each family's text model, and of any model for images."""
WORDS = ["<pad>", "<s>", "</s>", "<unk>", "yes", "no", "maybe", *"abcdefghijklmnopqrstuvwxyz"]


def tokenizer(closes=False):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    plain = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>"))
    plain.pre_tokenizer = pre_tokenizers.Whitespace()
    form = "<s> $A" + " </s>" * closes
    ends = [("<s>", 1), ("</s>", 2)]
    plain.post_processor = processors.TemplateProcessing(form, f"{form} $B </s>", ends)
    names = dict(zip(("pad_token", "bos_token", "eos_token", "unk_token"), WORDS, strict=False))
    return PreTrainedTokenizerFast(tokenizer_object=plain, **names)


def save_tiny(family, folder, seed=0, head=None, **more):
    """Save a model and its tokenizer in a folder, and return both."""
    import torch
    import transformers

    text, vision = FAMILIES[family]
    text = text | {
        "vocab_size": len(WORDS),
        "pad_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    settings = {"text_config": text, "vision_config": vision} if vision else text
    config = transformers.AutoConfig.for_model(family, **settings, **more)
    kind = "ImageTextToText" if vision else "Seq2SeqLM" if config.is_encoder_decoder else "CausalLM"
    torch.manual_seed(seed)
    model = getattr(transformers, f"AutoModelFor{head or kind}").from_config(config).eval()
    with torch.no_grad():  # New weights are so small that a wrong state would hardly show.
        for weights in model.parameters():
            weights += 0.2 * torch.randn_like(weights)
    model.requires_grad_(False).save_pretrained(folder)
    tokenizer(config.is_encoder_decoder).save_pretrained(folder)
    return transformers.AutoTokenizer.from_pretrained(folder), model
