"""The course keys that the tests draw with. Set COURSE_KEYS to try more of them."""

import os

from teaching.course import Course

COURSES = [Course(f"a test key, number {n}") for n in range(int(os.getenv("COURSE_KEYS", 25)))]
