/* Splits a model's text into tokens. Which words are keywords depends on their place, so that
 * `start` or `output` can name a parameter: src/front/tokens.c decides that. */
#include "front/syntax.h"
#include "grammar/parser.h"

#define SPAN ((Span){source, (int)(start - text), (int)(cursor - text)})
#define TOKEN(NAME) return (Token){TOKEN_##NAME, SPAN}
#define REFUSE(fix)                                                                                \
    fail(diagnostics, SPAN, fix, "unexpected `%.*s`", (int)(cursor - start), (const char *)start)

Token lex_token(Diagnostics *diagnostics, const Source *source, int offset)
{
    const unsigned char *text = (const unsigned char *)source->text;
    const unsigned char *cursor = text + offset, *marker = cursor;
    for (;;) {
        const unsigned char *start = cursor;
        /*!re2c
        re2c:define:YYCTYPE = "unsigned char";
        re2c:define:YYCURSOR = cursor;
        re2c:define:YYMARKER = marker;
        re2c:yyfill:enable = 0;
        re2c:encoding:utf8 = 1;

        letter = [A-Za-z_\u00B5\u00C0-\u00D6\u00D8-\u00F6\u00F8-\u1FFF\u3040-\uD7A3];
        digit = [0-9];
        minus = [-\u2212\u2013];
        quote = ["\u201C\u201D];
        name = letter (letter | digit | [\u2080-\u209C])*;
        mantissa = digit+ ("." digit*)? | "." digit+;

        "\x00"                                  { cursor = start; return (Token){0, SPAN}; }
        [ \t\f\u00A0\u2002-\u200B\u202F\uFEFF]+ { continue; }
        "#" [^\r\n\x00]*                        { continue; }
        "\r\n" | "\n" | "\r"                    { TOKEN(NEWLINE); }

        name ("." name)*                        { TOKEN(NAME); }
        mantissa ([eE] [-+]? digit+)?           { TOKEN(NUMBER); }
        quote [^"\u201D\r\n\x00]* quote         { TOKEN(STRING); }

        "+"                        { TOKEN(PLUS); }
        minus                      { TOKEN(MINUS); }
        [*\u00D7\u00B7\u22C5]      { TOKEN(TIMES); }
        "/"                        { TOKEN(DIVIDE); }
        "^" | "**"                 { TOKEN(POWER); }
        "<"                        { TOKEN(LT); }
        "<=" | "\u2264"            { TOKEN(LE); }
        ">"                        { TOKEN(GT); }
        ">=" | "\u2265"            { TOKEN(GE); }
        "=="                       { TOKEN(EQ); }
        "!=" | "\u2260"            { TOKEN(NE); }
        "="                        { TOKEN(ASSIGN); }
        "+="                       { TOKEN(INCREASE); }
        [~\u223C]                  { TOKEN(TILDE); }
        "("                        { TOKEN(OPEN); }
        ")"                        { TOKEN(CLOSE); }
        "["                        { TOKEN(OPEN_SQUARE); }
        "]"                        { TOKEN(CLOSE_SQUARE); }
        "{"                        { TOKEN(OPEN_BLOCK); }
        "}"                        { TOKEN(CLOSE_BLOCK); }
        ","                        { TOKEN(COMMA); }
        ":"                        { TOKEN(COLON); }
        "|"                        { TOKEN(BAR); }

        quote           { fail(diagnostics, SPAN, "end it with `\"`", "this text has no end"); }
        "&&" | "&"      { REFUSE("write `and`"); }
        "||"            { REFUSE("write `or`"); }
        "!"             { REFUSE("write `not`"); }
        "%"             { REFUSE("write `mod(a, b)`"); }
        "?"             { REFUSE("write `if C then A else B`"); }
        ";"             { REFUSE("a statement ends with its line"); }
        "//" | "/*"     { REFUSE("a comment starts with `#`"); }
        "'"             { REFUSE("text goes in double quotes"); }
        "."             { REFUSE("a name has only letters, digits and `_`"); }
        [\u00B2\u00B3]  { REFUSE("write a power as `x^2`"); }
        "\uFFFD"        { fail(diagnostics, SPAN, "save the file as UTF-8", "this is not UTF-8"); }
        [\x01-\x08\x0B\x0E-\x1F\x7F]
            { fail(diagnostics, SPAN, "delete it", "this is an invisible control character"); }
        [^]             { REFUSE(nullptr); }
        *               { REFUSE(nullptr); }
        */
    }
}
