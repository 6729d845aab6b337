#include "output/sql/function.h"

#include <assert.h>
#include <sqlite3.h>

#include "output/json.h"

static void call(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct sql_function *function = sqlite3_user_data(context);
    CLEANUP(buffer_deinit) struct buffer json = {0};
    int64_t arguments[MOST_ARGUMENTS] = {0};
    struct value result = value_null();

    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(values[i]) == SQLITE_NULL)
            return;
        arguments[i] = sqlite3_value_int64(values[i]);
    }
    CLEANUP(error_cleanup) struct error *error = function->call(function, arguments, &result);
    if (!error) {
        json_value(&json, &result);
        error = buffer_check(&json);
    }
    if (error)
        sqlite3_result_error(context, error->message, -1);
    else if (result.kind != VALUE_NULL)
        sqlite3_result_text64(context, json.data, json.size, SQLITE_TRANSIENT, SQLITE_UTF8);
}

struct error *database_define(struct database *database, struct sql_function *function)
{
    assert(function->most_arguments <= MOST_ARGUMENTS);
    for (size_t count = 1; count <= function->most_arguments; count++) {
        if (sqlite3_create_function(database->connection, function->name, (int)count,
                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC, function, call, NULL, NULL))
            return database_error(database);
    }
    return NULL;
}
