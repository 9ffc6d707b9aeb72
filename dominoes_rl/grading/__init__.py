"""Grading a class's hand-ins. It builds on the rest of the package, none of which imports it.

Three kinds of process take part. The teacher's sorts the download and writes the reports (folder.py). A
worker referees each hand-in's games (marking.py), in which remote.py stands in for the student's agent. That
agent runs in a confined process of its own (student_process.py).
"""
