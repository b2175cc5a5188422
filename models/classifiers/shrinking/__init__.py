"""What `--max-size` does: it prunes and rounds trained networks, shares the bytes among them, and packs the export."""
