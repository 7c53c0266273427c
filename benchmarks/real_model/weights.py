"""Turn a model on the Hugging Face hub, or in a folder, into a 4-bit file that Ollama reads.

It runs in an environment of its own, and prints the file's path.
"""

import argparse
import hashlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download

Json = dict[str, Any]

# The cheapest to run on a CPU. The embeddings also choose each token, so they keep more bits.
_MATRICES, _EMBEDDINGS = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q8_0
_FILES = ["*.safetensors", "config.json", "tokenizer.json", "tokenizer_config.json"]
_OTHERWISE = "Serve it yourself, with llama.cpp or Ollama, and give --openai-url."


def _folder_of(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name).resolve()
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        sys.exit(f"{name} is no folder, and the hub did not give it: {error}")


def _read(folder: Path, name: str) -> Json:
    try:
        return dict(json.loads((folder / name).read_bytes()))
    except (OSError, ValueError) as error:
        sys.exit(f"The model's {name} cannot be read: {error}")


def _require_smollm(config: Json, tokenizer: Json) -> None:
    """Another model would convert without an error, and then write nonsense."""
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    is_llama = config.get("model_type") == "llama" and not config.get("rope_scaling")
    if not is_llama or [each["type"] for each in splitters] != ["Digits", "ByteLevel"]:
        sys.exit(f"Only a model with SmolLM2's architecture can be converted. {_OTHERWISE}")


def _describe(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_vocabulary(writer: gguf.GGUFWriter, folder: Path, tokenizer: Json) -> None:
    added = {each["content"]: each["id"] for each in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | added
    tokens = sorted(ids, key=ids.__getitem__)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    kinds = gguf.TokenType
    writer.add_token_types([kinds.CONTROL if each in added else kinds.NORMAL for each in tokens])
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def _tensors(folder: Path) -> Iterator[tuple[str, Any]]:
    for path in sorted(folder.glob("*.safetensors")):
        with gguf.utility.SafetensorsLocal(path) as tensors:
            for name, tensor in tensors.items():
                if tensor.dtype != "BF16":
                    sys.exit(f"Only weights in bfloat16 can be converted. {_OTHERWISE}")
                # NumPy has no bfloat16, which is the upper half of a float32.
                bits = np.left_shift(tensor.mmap_bytes().view(np.uint16), 16, dtype=np.uint32)
                yield name, bits.view(np.float32).reshape(tensor.shape)


def _add_tensors(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in _tensors(folder):
        renamed, numbers = names.get_name(name, try_suffixes=[".weight"]), stored
        if stored.ndim == 1:
            writer.add_tensor(renamed, stored)
            continue
        # The hub stores the two halves of each head's rotation apart, and GGUF interleaves them.
        if count := heads.get(name.split(".")[-2]):
            halves = stored.reshape(count, 2, -1, stored.shape[1])
            numbers = halves.swapaxes(1, 2).reshape(stored.shape)
        kind = _MATRICES if ".layers." in name else _EMBEDDINGS
        writer.add_tensor(renamed, gguf.quantize(numbers, kind), raw_dtype=kind)


def _convert(folder: Path, target: Path) -> None:
    config, tokenizer = _read(folder, "config.json"), _read(folder, "tokenizer.json")
    _require_smollm(config, tokenizer)
    unfinished = target.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    _describe(writer, config)
    _add_vocabulary(writer, folder, tokenizer)
    _add_tensors(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.rename(target)


def _quantised(name: str, cache: Path) -> Path:
    folder = _folder_of(name)
    files = [(str(path), path.stat().st_mtime) for path in sorted(folder.glob("*.safetensors"))]
    if not files:
        sys.exit(f"{name} has no .safetensors file. {_OTHERWISE}")
    digest = hashlib.sha256(repr(files).encode()).hexdigest()[:12]
    target = cache / f"{Path(name).name}-{digest}-{_MATRICES.name}.gguf"
    if not target.exists():
        print(f"Converting {name}. This is done once.", file=sys.stderr)
        _convert(folder, target)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a name on the hub, or a folder")
    parser.add_argument("cache", type=Path, help="the folder for the result")
    options = parser.parse_args()
    print(_quantised(options.model, options.cache))


if __name__ == "__main__":
    main()
