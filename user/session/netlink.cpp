// SPDX-License-Identifier: GPL-2.0-only
#include "session/netlink.hpp"

#include "base/unique_fd.hpp"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <unistd.h>

namespace cctrace {
namespace {

struct Answer {
    std::uint32_t sequence = 0;
    std::vector<Attributes> replies;
    int error = 0;
    std::string reason;
    bool done = false;
};

void check(int result)
{
    if (result < 0)
        throw ModuleError(EIO, fmt::format("cannot talk to the module: {}", nl_geterror(result)));
}

/// A reply stays in the socket if its acknowledgment was lost.
int on_any(nl_msg* message, void* answer)
{
    const bool is_ours = nlmsg_hdr(message)->nlmsg_seq == static_cast<Answer*>(answer)->sequence;
    return is_ours ? NL_OK : NL_SKIP;
}

int on_reply(nl_msg* message, void* answer)
{
    Attributes& reply = static_cast<Answer*>(answer)->replies.emplace_back();
    const nlmsghdr* header = nlmsg_hdr(message);
    int left = nlmsg_attrlen(header, GENL_HDRLEN);
    for (nlattr* attribute = nlmsg_attrdata(header, GENL_HDRLEN); nla_ok(attribute, left) != 0;
         attribute = nla_next(attribute, &left))
        reply.put(nla_type(attribute), nla_data(attribute), nla_len(attribute));
    return NL_OK;
}

int on_end(nl_msg*, void* answer)
{
    static_cast<Answer*>(answer)->done = true;
    return NL_STOP;
}

int on_error(sockaddr_nl*, nlmsgerr* error, void* context)
{
    Answer& answer = *static_cast<Answer*>(context);
    answer.error = -error->error;
    // libnl passes only the payload. With NETLINK_CAP_ACK the attributes come right after it.
    auto* header = reinterpret_cast<nlmsghdr*>(reinterpret_cast<char*>(error) - NLMSG_HDRLEN);
    if ((header->nlmsg_flags & NLM_F_ACK_TLVS) != 0) {
        if (const nlattr* text = nlmsg_find_attr(header, sizeof *error, NLMSGERR_ATTR_MSG))
            answer.reason = nla_get_string(text);
    }
    return on_end(nullptr, context);
}

std::string words_for(const Answer& answer)
{
    if (answer.error == EPERM && ::geteuid() != 0)
        return "the module answers only to root; run cctrace with sudo";
    if (!answer.reason.empty())
        return answer.reason;
    return "the module refused: " + error_text(answer.error);
}

} // namespace

Attributes& Attributes::put(int type, const void* data, std::size_t size)
{
    values_[type].assign(static_cast<const char*>(data), size);
    return *this;
}

std::string Attributes::text(cctrace_attribute type) const
{
    return std::string(string_at(bytes(type), 0));
}

std::string_view Attributes::bytes(cctrace_attribute type) const
{
    const auto found = values_.find(type);
    return found == values_.end() ? std::string_view() : found->second;
}

Netlink::Netlink() : socket_(nl_socket_alloc(), nl_socket_free)
{
    check(socket_ ? genl_connect(socket_.get()) : -NLE_NOMEM);
    family_ = genl_ctrl_resolve(socket_.get(), CCTRACE_FAMILY);
    if (family_ == -NLE_OBJ_NOTFOUND)
        throw ModuleError(ENOPROTOOPT,
                          "the cctrace module is not loaded; run 'sudo modprobe cctrace'");
    check(family_);
    for (const int on = 1; const int option : {NETLINK_EXT_ACK, NETLINK_CAP_ACK})
        ::setsockopt(nl_socket_get_fd(socket_.get()), SOL_NETLINK, option, &on, sizeof on);
}

Attributes Netlink::call(cctrace_command command, const Attributes& request)
{
    std::vector<Attributes> replies = exchange(command, 0, request);
    return replies.empty() ? Attributes() : std::move(replies.front());
}

std::vector<Attributes> Netlink::dump(cctrace_command command)
{
    return exchange(command, NLM_F_DUMP, {});
}

std::vector<Attributes> Netlink::exchange(cctrace_command command, int flags,
                                          const Attributes& request)
{
    const std::unique_ptr<nl_msg, void (*)(nl_msg*)> message(nlmsg_alloc(), nlmsg_free);
    const std::unique_ptr<nl_cb, void (*)(nl_cb*)> handlers(nl_cb_alloc(NL_CB_DEFAULT), nl_cb_put);
    if (!message || !handlers ||
        genlmsg_put(message.get(), NL_AUTO_PORT, NL_AUTO_SEQ, family_, 0, flags, command,
                    CCTRACE_ABI_VERSION) == nullptr)
        check(-NLE_NOMEM);
    for (const auto& [type, data] : request.all())
        check(nla_put(message.get(), type, static_cast<int>(data.size()), data.data()));

    Answer answer;
    nl_cb_set(handlers.get(), NL_CB_SEQ_CHECK, NL_CB_CUSTOM, on_any, &answer);
    nl_cb_set(handlers.get(), NL_CB_VALID, NL_CB_CUSTOM, on_reply, &answer);
    nl_cb_set(handlers.get(), NL_CB_ACK, NL_CB_CUSTOM, on_end, &answer);
    nl_cb_set(handlers.get(), NL_CB_FINISH, NL_CB_CUSTOM, on_end, &answer);
    nl_cb_err(handlers.get(), NL_CB_CUSTOM, on_error, &answer);

    check(nl_send_auto(socket_.get(), message.get()));
    answer.sequence = nlmsg_hdr(message.get())->nlmsg_seq;
    while (!answer.done) {
        // The module answers before the request's system call returns.
        if (!is_readable(nl_socket_get_fd(socket_.get())))
            throw ModuleError(EIO, "the module gave no answer; see the kernel's log");
        const int result = nl_recvmsgs(socket_.get(), handlers.get());
        if (answer.error != 0)
            throw ModuleError(answer.error, words_for(answer));
        if (result == -NLE_NOMEM)
            throw LostAnswer();
        check(result);
    }
    return std::move(answer.replies);
}

} // namespace cctrace
