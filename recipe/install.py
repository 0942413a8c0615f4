"""Makes a student the built-in model: `install.py STUDENT`."""

import json
import shutil
import sys
from pathlib import Path

BUILTIN = Path(__file__).parents[1] / "crates/haoping/builtin"


def main(student: Path) -> None:
    for name in ("model.safetensors", "vocabulary.json"):
        shutil.copyfile(student / name, BUILTIN / name)
    # Reports show these in either language, and the work files' names would mean nothing there.
    manifest = json.loads((student / "haoping.json").read_text(encoding="utf-8"))
    manifest["training"]["data"] = "电商、外卖和餐饮的公开评价 / public shop, takeaway and restaurant reviews"
    manifest["scores"]["data"] = "模型标注的评价 / model-labelled reviews"
    (BUILTIN / "haoping.json").write_text(json.dumps(manifest, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
