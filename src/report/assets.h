/* The page's styles and scripts, which the build turns into C with scripts/embed. */
#ifndef REPORT_ASSETS_H
#define REPORT_ASSETS_H

typedef struct {
    const char *path;
    const char *text;
} report_asset;

/* Ends with a null path. */
extern const report_asset report_assets[];

#endif
