"""Data files.

A file is read in three steps. A `Source`, one per format, yields batches of Arrow columns.
`_values` and `_categories` turn those into numbers, dates, categories and labels, in the same way
for every format. `_dataset` and `_read` assemble tables and bags from them.
"""
