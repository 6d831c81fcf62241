- id: skillbench-verify
  name: skillbench verify
  description: Checks that each skill's committed verdict says publish and fits its files. Needs no key.
  entry: skillbench verify
  language: python
  pass_filenames: false
  # A verdict also depends on files outside the skill's folder, and on deleted ones, which no pattern would see.
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: 3.2.0
