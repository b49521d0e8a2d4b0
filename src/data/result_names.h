/* Names in results, which writers and readers share. */
#ifndef DATA_RESULT_NAMES_H
#define DATA_RESULT_NAMES_H

/* Marks a folder as finished results, and lists its other files under "files". */
#define RECORD_FILE "run.json"
#define RECORD_FORMAT "modelc run"
/* In a folder, what a sampler needs to go on to more draws. The record does not list it. */
#define CHAINS_FOLDER ".chains"
/* In a folder, the table of group labels. */
#define GROUPS_FILE "groups.csv"
/* The column or columns that say where in the grid a row belongs. */
#define POSITION_COLUMN "problem"

#endif
