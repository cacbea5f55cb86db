"""Each part has `measure(scale, repeat)`, which gives raw figures, and `report(figures)`, which gives Markdown."""
