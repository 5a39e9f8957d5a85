"""The exporter for Firefox's engine: `folder` writes what `vocabulary` and `calibration` work out."""
