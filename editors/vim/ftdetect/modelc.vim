autocmd BufNewFile,BufRead *.model setfiletype modelc
