"""The blind readings. `python -m study.blind --help` says how to redo one."""
