"""The only import of OpenVINO, which reports each import to Intel unless its telemetry package is absent."""

import sys

sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

import openvino as ov  # noqa: E402
import openvino.opset13 as ops  # noqa: E402
import openvino_genai as genai  # noqa: E402

__all__ = ["genai", "ops", "ov"]
