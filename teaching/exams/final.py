"""Final examination."""

from teaching.exams.bank.choosing_k import choosing_k
from teaching.exams.bank.extensions import extensions
from teaching.exams.bank.fuzzy_c_means import fuzzy_c_means
from teaching.exams.bank.latent_classes import latent_classes
from teaching.exams.bank.probabilistic_reduced_k_means import probabilistic_reduced_k_means
from teaching.exams.bank.subspaces import subspaces

MINUTES = 150
QUESTIONS = [
    subspaces,
    probabilistic_reduced_k_means,
    fuzzy_c_means,
    choosing_k,
    latent_classes,
    extensions,
]
