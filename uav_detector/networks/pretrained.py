"""ImageNet weights for a ConvNeXt backbone, as timm publishes them."""

from __future__ import annotations

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn

from uav_detector.core.errors import UserError
from uav_detector.networks.convnext import ConvNext
from uav_detector.networks.network import Network

_FILE_NAME = "model.safetensors"
_GAIN = 1.1  # from the trunk's normalisation to about ImageNet's
_BLOCK_NAMES = {"depthwise": "conv_dw", "expand": "mlp.fc1", "project": "mlp.fc2"}


def load_pretrained(network: Network, source: str) -> None:
    """Fill the backbone from a file, a folder, or a model on the Hugging Face hub."""
    body, name = network.trunk.body, network.info.architecture
    if not isinstance(body, ConvNext):
        raise UserError(f"{name} takes no pretrained backbone; choose a ConvNeXt with --arch")
    load_stages(body.backbone, source, name)


def load_stages(stages: nn.Module, source: str, name: str) -> None:
    """Do that for any row of `Stage`s; `name` is the network's."""
    state, own = _read(source), stages.state_dict()
    try:
        taken = {key: state[timm_name(key)].reshape(tensor.shape) for key, tensor in own.items()}
        for key in (key for key in own if ".project." in key):
            scale = state[timm_name(key.partition("project")[0] + "gamma")]
            taken[key] = (taken[key].t() * scale).t()
    except (KeyError, RuntimeError) as error:
        raise UserError(
            f"{source} is not timm's ConvNeXt of the widths of {name}; see docs/training.md"
        ) from error
    taken["0.entry.weight"] = taken["0.entry.weight"].flip(1) * _GAIN  # frames are BGR
    stages.load_state_dict(taken)


def timm_name(key: str) -> str:
    """Return timm's name for a tensor of `ConvNext.backbone`."""
    stage, layer, *rest = key.split(".")
    if layer == "blocks":
        return ".".join(["stages", stage, layer, *(_BLOCK_NAMES.get(part, part) for part in rest)])
    if stage == "0":
        return f"stem.{int(layer == 'norm')}.{rest[0]}"
    return f"stages.{stage}.downsample.{int(layer == 'entry')}.{rest[0]}"


def _read(source: str) -> dict[str, Tensor]:
    path = Path(source).expanduser()
    try:
        if not path.exists():
            path = Path(hf_hub_download(source, _FILE_NAME))
        return load_file(path / _FILE_NAME if path.is_dir() else path)
    except Exception as error:  # the hub's, HTTP's and safetensors' errors share no base
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{source} gives no weights ({cause}); give a name on the Hugging Face hub, "
            f"or a folder that holds {_FILE_NAME}"
        ) from error
