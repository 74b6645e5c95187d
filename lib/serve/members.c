/* The routes of a party: joining, leaving, and the host's yes and no. */
#include "serve/routes.h"

#include "serve/stream.h"

/* A party with no room is no fault of ours. */
static bool refuse_if_full(GError **error)
{
    return error_code(*error) == OV_LATER && refuse_as(error, MHD_HTTP_CONFLICT);
}

bool members_join(Call *call, GError **error)
{
    bool invited = call->caller.role == ROLE_INVITED;
    jv told = party_join(call->server->party, call->message, invited, error);
    return json_ok(told)
               ? call_send_json(call, invited ? MHD_HTTP_CREATED : MHD_HTTP_ACCEPTED, told)
               : refuse_if_full(error);
}

bool members_me(Call *call, GError **)
{
    return call_send_json(call, MHD_HTTP_OK, caller_describe(&call->caller));
}

bool members_set_email(Call *call, GError **error)
{
    return party_set_email(call->server->party, caller_name(&call->caller),
                           json_str(call->message, "email"), error) &&
           members_me(call, error);
}

bool members_list(Call *call, GError **)
{
    return call_send_json(call, MHD_HTTP_OK,
                          server_party(call->server, call->caller.role == ROLE_HOST));
}

static bool names_someone(const Call *call, GError **error)
{
    return json_has(party_person(call->server->party, "name", call->segment), "") ||
           refuse(error, MHD_HTTP_NOT_FOUND, "no guest or member has the name '%s'", call->segment);
}

bool members_admit(Call *call, GError **error)
{
    if (!names_someone(call, error))
        return false;
    return party_admit(call->server->party, call->segment, error) ? members_list(call, error)
                                                                  : refuse_if_full(error);
}

static bool unseat(Server *server, const char *name, bool dismissed, GError **error)
{
    if (!party_remove(server->party, name, dismissed, error))
        return false;
    streams_end_departed(server);
    return true;
}

bool members_dismiss(Call *call, GError **error)
{
    return names_someone(call, error) && unseat(call->server, call->segment, true, error) &&
           members_list(call, error);
}

bool members_leave(Call *call, GError **error)
{
    return unseat(call->server, caller_name(&call->caller), false, error) &&
           members_me(call, error);
}
