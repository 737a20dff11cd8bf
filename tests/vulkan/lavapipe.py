#!/usr/bin/env python3
"""Runs a command with lavapipe as Tenon's first device, under the Khronos validation layer.

    tests/vulkan/lavapipe.py [--no-validation] COMMAND...

Both come from the environment `lavapipe` in TENON_PEERS (default: build/peers), which `./dev test`
installs. A process that the layer has anything to say about ends with SIGTRAP.
"""

import json
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(os.environ.get("TENON_PEERS", ROOT / "build/peers"), "lavapipe").absolute()

VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_KHRONOS_VALIDATION_VALIDATE_SYNC": "true",
    "VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "true",
    "VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING": "false",
    "VK_KHRONOS_VALIDATION_REPORT_FLAGS": "error,warn",
    "VK_KHRONOS_VALIDATION_DEBUG_ACTION": "VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK",
}


def manifests(prefix: Path) -> str:
    return ":".join(map(str, prefix.glob("share/vulkan/icd.d/lvp_icd*.json")))


def layer_folder() -> str:
    """The package's manifest expects its library on the search path, so this holds another."""
    folder, name = FOLDER / "tenon-layer", "VkLayer_khronos_validation.json"
    if not (folder / name).exists():
        manifest = json.loads((FOLDER / "share/vulkan/explicit_layer.d" / name).read_text())
        manifest["layer"]["library_path"] = "../lib/" + manifest["layer"]["library_path"]
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(manifest))
    return str(folder)


def settings(validate: bool = True) -> dict[str, str]:
    """Without that environment, they name the system's lavapipe, if there is one."""
    common = {"TENON_DEVICES": "vulkan,cpu", "VK_LOADER_LAYERS_DISABLE": "~implicit~"}
    if not manifests(FOLDER):
        return common | {"VK_DRIVER_FILES": manifests(Path("/usr")) or "none"}
    return (
        common
        | {"VK_DRIVER_FILES": manifests(FOLDER)}
        # A host that has loaded the system's older one could not load the driver.
        | {"LD_PRELOAD": f"{FOLDER}/lib/libstdc++.so.6 {os.environ.get('LD_PRELOAD', '')}"}
        | (VALIDATION | {"VK_LAYER_PATH": layer_folder()} if validate else {})
    )


if __name__ == "__main__":
    command = [word for word in sys.argv[1:2] if word != "--no-validation"] + sys.argv[2:]
    if not command:
        sys.exit(__doc__)
    os.execvpe(command[0], command, os.environ | settings(sys.argv[1] != "--no-validation"))
