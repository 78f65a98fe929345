"""Midterm examination."""

from teaching.exams.bank.choice_of_axes import choice_of_axes
from teaching.exams.bank.dendrogram import dendrogram
from teaching.exams.bank.em_algorithm import em_algorithm
from teaching.exams.bank.table_of_fit import table_of_fit

MINUTES = 90
QUESTIONS = [dendrogram, table_of_fit, choice_of_axes, em_algorithm]
