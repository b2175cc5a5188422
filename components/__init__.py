"""The TFX components and run_fns, one for each node of the graph. The work behind them is in the subfolders."""
