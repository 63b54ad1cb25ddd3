package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/scenarios/sdk"
)

const typesTable = "types"

// typedValue is written as the server prints it, so that it must come back as the same text.
type typedValue struct{ kind, text string }

// everyType has the built-in types, with the values of each that a careless copy would change.
var everyType = []typedValue{
	{"boolean", "f"},
	{"smallint", "-32768"},
	{"integer", "-2147483648"},
	{"bigint", "9223372036854775807"},
	{"numeric[]", "{1.10,NaN,123456789012345678901234567890.000000000000000000001}"},
	{"real[]", "{-0,3.4028235e+38,1e-45}"},
	{"double precision[]", "{0.1,-0,NaN,Infinity,5e-324}"},
	{"text", "e\u0301 \u00e9 \U0001F9EA\t\\N '\"\r\n"},
	{"text[]", `{"",NULL,"NULL"," "}`},
	{"character(4)", "a   "},
	{"character varying(4)", "a "},
	{"bytea", `\x00ff805c27`},
	{"bit varying", "00101"},
	{"date[]", `{"4713-01-01 BC",infinity}`},
	{"time", "24:00:00"},
	{"time with time zone", "01:02:03.000004+05:45"},
	{"timestamp", "1969-12-31 23:59:59.999999"},
	{"timestamp with time zone", "2038-01-19 03:14:08.000001+00"},
	{"interval", "1 mon -1 days +25:00:00.000001"},
	{"uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	{"json", `{"z": 1,  "z": 1.0}`},
	{"jsonb", `{"a": [null, 1.10], "z": {}}`},
	{"inet", "2001:db8::1/64"},
	{"cidr", "192.0.2.0/24"},
	{"macaddr", "08:00:2b:01:02:03"},
	{"point", "(0.1,-0)"},
	{"polygon", "((0,0),(1,1),(1,0))"},
	{"int8range", "[1,)"},
	{"tstzrange", "empty"},
	{"tsvector", "'a':1A 'b':2"},
	{"integer[]", "[0:1][2:3]={{1,2},{3,NULL}}"},
	{"oid", "4294967295"},
	{"pg_lsn", "FFFFFFFF/FFFFFFFF"},
	// Large enough to be stored out of line.
	{"text", strings.Repeat("toast", 50_000)},
}

// printing fixes the settings on which the text of a value depends.
const printing = "SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = UTC; SET extra_float_digits = 3; SET bytea_output = hex"

// WriteEveryType stores one row with a column of each type.
func (e Engine) WriteEveryType(ctx context.Context) error {
	columns, places, values := []string{"id integer PRIMARY KEY"}, []string{"1"}, []any{}
	for i, v := range everyType {
		columns, places, values = append(columns, fmt.Sprintf("c%d %s", i, v.kind)), append(places, fmt.Sprintf("$%d", i+1)), append(values, v.text)
	}
	statement := "INSERT INTO " + typesTable + " VALUES (" + strings.Join(places, ", ") + ") ON CONFLICT DO NOTHING"
	// An operator may report that it is done just before its Service leads to the primary.
	return sdk.Await(ctx, "the write to be confirmed", sdk.Patience, func(ctx context.Context) error {
		return e.withConn(ctx, engine.Client{Account: e.db.Application}, e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
			if _, err := conn.Exec(ctx, printing); err != nil {
				return err
			}
			return writeTo(ctx, conn, typesTable, strings.Join(columns, ", "), statement, values...)
		})
	})
}

// EveryTypeIntact compares each member's copy of the row with what was written.
func (e Engine) EveryTypeIntact(ctx context.Context) error {
	return e.db.EachMember(func(_ int, m sdk.Member) error {
		// A confirmed write need not have reached this member yet.
		return sdk.Await(ctx, "the row", sdk.Patience, func(ctx context.Context) error {
			return e.withConn(ctx, engine.Client{Host: m.Host, Account: e.db.Application}, e.db.Name, func(ctx context.Context, conn *pgx.Conn) error {
				results, err := conn.PgConn().Exec(ctx, printing+"; SELECT * FROM "+typesTable).ReadAll()
				if err != nil {
					return err
				}
				return sameValues(results[len(results)-1].Rows)
			})
		})
	})
}

func sameValues(rows [][][]byte) error {
	switch {
	case len(rows) == 0:
		return errors.New("the table is empty")
	case len(rows) > 1 || len(rows[0]) != 1+len(everyType):
		return sdk.Violation("it came back as %d rows of %d columns, not one of %d", len(rows), len(rows[0]), 1+len(everyType))
	}
	for i, v := range everyType {
		if got := string(rows[0][i+1]); got != v.text {
			return sdk.Violation("the %s in column c%d came back as %.100q, not %.100q", v.kind, i, got, v.text)
		}
	}
	return nil
}
