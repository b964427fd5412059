"""Features from a real network, fetched from Hugging Face by its name."""

import json
import os
import subprocess

import numpy as np
import pytest

from curate import CurateError
from curate.baselines.hub_features import HubFeatures
from curate.baselines.method import Method
from tests.helpers import CURATE, portrait
from tests.weights import ROOT

NAME = "timm/resnet18.a1_in1k"
HUB = ROOT / ".cache/hub"
timm = pytest.importorskip("timm")
torch = pytest.importorskip("torch")


@pytest.mark.long
def test_a_network_is_fetched_by_name_and_gives_timms_own_features(ds):
    words = ["eval", "identify", "--features", NAME, "--layers", "layer2,layer4", "--size", "64"]
    done = subprocess.run(
        [*CURATE, *words, "--json", "--manifests", ds.path],
        env={**os.environ, "HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(HUB)},
        capture_output=True,
        text=True,
    )
    if "could not be had" in done.stderr:
        pytest.skip("Hugging Face does not answer.")
    assert json.loads(done.stdout)["accuracy"] > 0.5, done.stderr

    folder = next(HUB.glob("*resnet18*/snapshots/*"))
    net = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    picture = np.asarray(portrait().resize((96, 96)))
    mean, std = (net.pretrained_cfg[name] for name in ("mean", "std"))
    given = torch.tensor((picture / 255 - mean) / std).float().permute(2, 0, 1)[None]
    with torch.no_grad():
        maps = net.forward_intermediates(given, indices=[2, 4], intermediates_only=True)
    ours = HubFeatures(Method(f"hf:{folder}", "layer2,layer4"))(picture)
    for own, theirs in zip(ours, maps, strict=True):
        assert own == pytest.approx(theirs.mean((0, 2, 3)).numpy(), abs=1e-4)
    with pytest.raises(CurateError, match="layer3"):
        HubFeatures(Method(f"hf:{folder}", "fc6"))


def test_a_network_that_cannot_be_had_says_so(ds):
    with pytest.raises(CurateError, match="could not be had from Hugging Face"):
        ds.evaluate("identify", features="timm/vgg19.tv_in1k")
