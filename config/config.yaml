# yaml-language-server: $schema=config.schema.json
# A simulated testing cycle. ../demo/planted.csv lists the items that were made unfair, and how.
# `make demo` writes its files into demo/ and runs it.
cycle: demo
output: ../results # safe to share
work: ../work # holds student-level data

responses:
  files: [../demo/booklet_*.csv] # one booklet a file
  id: student_id
  items: ["M*"]
  item_table: ../demo/items.csv # answer keys, score ranges and labels
  omitted: [9]
  not_reached: [6]

background:
  file: ../demo/students.csv

groups:
  gender: {column: sex, reference: [M], focal: [F]}
  language: {column: home_language, reference: [English], focal: [Other]}
  books: {focal: {at_most: 2}, unknown: [9]} # books at home, from 1 (few) to 5 (many)
  region: {reference: [City], focal: each}

cuts: {pass: 20} # on the raw total, to see whether the listed items change who passes
