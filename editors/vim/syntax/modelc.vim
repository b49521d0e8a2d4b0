" Vim syntax for modelc's models. Most words are keywords only where a name could not stand.
if exists("b:current_syntax")
  finish
endif

syntax match modelcNumber "\v(<\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
syntax match modelcOperator "[~∼]\|+="
syntax match modelcFunction "\v<\h\w*\ze\("
syntax match modelcType "\v(:\s*)@<=(int|level)>(\[)@!"
syntax keyword modelcConditional if then else
syntax keyword modelcOperator and or not
syntax match modelcKeyword "\v([[:alnum:]_)\]]\s+)@8<=(in|where|until|start|step|via)>\ze\s+[^ =~<>*/+^]"
syntax match modelcKeyword "\v<iterate\ze\("
syntax match modelcStatement "\v(^\s*|\{\s*|<extern\s+)@<=(data|param|let|output|fn|distribution|use|wrap|starts|transform|component|part|extern)>\ze\s+[^ =~*/+^-]"
syntax match modelcStatement "\v(^\s*|\{\s*)@<=(minimize|minimise|maximize|maximise|assert|require|return)>(\s*[=~])@!"
syntax match modelcStatement "\v<(target|jacobian)\ze\s*\+\="
syntax match modelcString +"[^"]*"+
syntax match modelcComment "#.*" contains=@Spell

highlight default link modelcNumber Number
highlight default link modelcOperator Operator
highlight default link modelcFunction Function
highlight default link modelcType Type
highlight default link modelcConditional Conditional
highlight default link modelcKeyword Keyword
highlight default link modelcStatement Statement
highlight default link modelcString String
highlight default link modelcComment Comment

let b:current_syntax = "modelc"
