"""A person at the table: one session, with a face for a terminal, a notebook and a browser.

This is a leaf: the core never imports it.
"""
