title: Probabilistic Reduced K-means
author: The prkm developers
copyright: "2026-2027"
only_build_toc_files: true
exclude_patterns: [".*", _build, "course*", "marks*", "private*", teaching]

execute:
  execute_notebooks: "off"  # tools/execution_extension.py runs them, on every core
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, dollarmath]

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: prkm.tex

launch_buttons:
  notebook_interface: jupyterlab
  binderhub_url: ""

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx_exercise
    - sphinx_reredirects
    - sphinx-mathjax-offline
  local_extensions:
    tools.api_links_extension: .
    tools.execution_extension: .
    tools.index_extension: .
    tools.numbering_extension: .
    tools.pdf_extension: .
    tools.site_extension: .
  recursive_update: true
  config:
    autodoc_member_order: bysource
    autodoc_typehints: none
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files:
      - [download.js, {defer: defer}]
      - [enlarge.js, {defer: defer}]
      - [folding.js, {defer: defer}]
      - [scrolling.js, {defer: defer}]
      - [search.js, {defer: defer}]
    html_theme_options:
      navbar_persistent: []  # otherwise the sidebar button does nothing
    latex_elements:
      extraclassoptions: oneside
      figure_align: H  # the prose says "the next figure", so none may float away
      fncychap: ""  # the default spells out a chapter's number, and cannot spell F1
      papersize: a4paper
      fvset: \fvset{fontsize=\footnotesize}
      preamble: |
        \addto\captionsenglish{\renewcommand{\contentsname}{Contents}}
        \newfontfamily\hangul{NanumGothic}
    myst_heading_anchors: 3
    napoleon_custom_sections: [[Attributes, params_style]]
    napoleon_use_param: false
    napoleon_use_rtype: false
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    redirects:  # the addresses that these pages had in version 0.2.0
      book/09-fuzzy-c-means: 11-fuzzy-c-means.html
      book/10-density-prototypes: 12-density-prototypes.html
      book/11-kde-against-random: 13-kde-against-random.html
      book/12-fast-solver: 21-fast-solver.html
      book/13-choosing-k-and-q: 15-choosing-k-and-q.html
      book/14-missing-values-and-unequal-noise: 22-missing-values-and-unequal-noise.html
      book/15-orthonormal-loadings-and-priors: 23-orthonormal-loadings-and-priors.html
      book/16-selecting-variables: 24-selecting-variables.html
      book/18-the-relatives: 09-the-relatives.html
      book/19-tails-skew-and-general-noise: 25-tails-skew-and-general-noise.html
      book/20-categories: 18-categories.html
      book/21-are-there-clusters: 16-are-there-clusters.html
      book/22-the-automatic-model: automixture.html
      book/23-a-survey: 19-a-survey.html
      book/24-gene-expression: 20-gene-expression.html
      book/25-an-image: 14-an-image.html
    smartquotes_action: De  # dashes only: quotes turn the wrong way in the API's options
    slowest_chapters:  # these start first, so that the cores finish together
      - book/06-simulations
      - book/24-selecting-variables
      - book/23-orthonormal-loadings-and-priors
      - book/16-are-there-clusters
