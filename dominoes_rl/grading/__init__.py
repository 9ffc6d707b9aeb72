"""Grading a class's hand-ins. This is a leaf: the core never imports it. Three kinds of process take part.

process         its files                                   its job
the teacher's   folder.py, downloads.py, hand_ins.py,       It sorts the download, finds the file to run
                gradebook.py                                by reading, and writes the reports.
a worker        marking.py, remote.py                       It referees one hand-in after another.
a hand-in's     student_process.py, student_code.py,        It runs the student's code, and asks the
                untrusted.py, confinement.py                agent through a `Seats` of its own.
"""
