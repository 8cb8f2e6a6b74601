# /// script
# requires-python = "==2.7.*"
# dependencies = ["gluoncv==0.3.0"]
# [tool.leakmatrix]
# operation = "SSD inference with no wait"
# upstream = ["https://github.com/apache/mxnet/issues/14211"]
# complaint = "A"
# applies-to = ["mxnet-mkl==1.3.1"]
# ///
"""Runs SSD on a decoded JPEG, never waiting for the outputs."""

import io

import mxnet as mx
import numpy as np
from gluoncv import model_zoo
from gluoncv.data.transforms.presets.ssd import transform_test
from PIL import Image

MYPY = False
if MYPY:
    from typing import Any


def setup(ctx):
    # type: (Any) -> Any
    device = {"cpu": mx.cpu, "cuda": mx.gpu}[ctx.device]()
    pixels = np.random.RandomState(0).randint(0, 256, (240, 320, 3)).astype("uint8")
    jpeg = io.BytesIO()
    Image.fromarray(pixels).save(jpeg, "JPEG")
    # pretrained_base defaults to True, and would download the backbone.
    net = model_zoo.get_model("ssd_512_resnet50_v1_coco", pretrained=False, pretrained_base=False)
    net.initialize()
    net.collect_params().reset_ctx(device)
    return net, device, jpeg.getvalue()


def step(state):
    # type: (Any) -> None
    net, device, jpeg = state
    batch, _ = transform_test(mx.image.imdecode(jpeg), 512)
    net(batch.as_in_context(device))
