"""Downloads the pretrained networks of the examples, whose tests then need no network."""

import sys

import huggingface_hub

FILES = {
    "timm/resnet18.a1_in1k": ["config.json", "model.safetensors"],
    "distilbert/distilbert-base-uncased": [
        *("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"),
    ],
}


def fetch(model: str, *, offline: bool) -> None:
    for name in FILES[model]:
        huggingface_hub.hf_hub_download(model, name, local_files_only=offline)


if __name__ == "__main__":
    huggingface_hub.logging.set_verbosity_error()
    huggingface_hub.utils.disable_progress_bars()
    try:
        for each in FILES:
            fetch(each, offline=False)
    except OSError as error:
        sys.exit(str(error))
