"""Words that carry no subject, by language."""


def listed(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


# English words that a name leaves out: "my card has still not arrived" is named "card not arrived".
SKIPPED = listed(
    """a an the my your our his her its their this these those some any am is are was were be been being has have
    had having doing still yet just also even ever really very so too quite already always actually currently recently
    only again please get gets got getting gotten keep keeps seem seems such own"""
)
# These stand in a name only before "not": "how long does a transfer take" holds no "long transfer".
AUXILIARIES = listed("do does did will would shall should can could may might must")
# These may stand inside a name.
LINKS = listed("of for to in on at by with from into about without via per and")
# These may also end one: "top up".
PARTICLES = listed("up out off down back")
NEGATIONS = listed("not no never")
ENGLISH = (
    SKIPPED
    | AUXILIARIES
    | LINKS
    | PARTICLES
    | NEGATIONS
    | listed(
        """i me you he him she it we us they them mine yours myself yourself itself that there here what which who whom
        whose when where why how whether or but if because as than then though although while since until unless nor
        after before over under between through during within around all both each every either other another more most
        much many few lot lots one ones something anything nothing everything someone anyone everyone somewhere now
        well like want wants wanted need needs needed know tell let lets give go going gone went make makes made try
        tried trying think see say said able possible way thing things hi hello hey dear thanks thank ok okay yes etc
        im ive dont cant didnt doesnt wont isnt whats take takes taking took use using used ups else ago
        instead anymore oo xx help happen happened happening"""
    )
)
# These date a comment, and end a name badly: "top up card today".
TIMES = listed("today yesterday tomorrow tonight earlier later last soon once")
# What is wrong with a thing, in any trade. A name that says so is worth more than the thing's alone.
TROUBLE = listed(
    """not error failed fails failure wrong incorrect declined rejected denied missing broken damaged late delayed slow
    안 오류 에러 실패 불가 불량 고장 파손 누락 지연 먹통 거절 불편 낭비 아깝다 느리다"""
)

# The commonest function words of Spanish, Portuguese, French, Italian, German, Dutch and Indonesian, less any that
# English text uses too.
FOREIGN = listed(
    """de la el los las del que y en un una por para es muy pero lo se su mi al como más ya fue está
    não uma com um da dos das em na ao foi muito mas meu minha é
    le les des du et est une je pas pour dans sur avec ce cette qui ne au aux très mais mon ma il elle vous nous été
    di che della gli è sono molto ho
    der und ist nicht ich ein eine einen zu mit auf für dem den sehr aber auch sich wird wurde mein meine von
    het een niet ik op voor zijn dat
    yang dan tidak saya ini itu untuk dengan ke dari sudah bisa"""
)

# Spellings that Kiwi keeps apart.
KOREAN_VARIANTS = {
    "재밌다": "재미있다",
    "이쁘다": "예쁘다",
    "어플": "앱",
    "어플리케이션": "앱",
    "애플리케이션": "앱",
    "업뎃": "업데이트",
    "비번": "비밀번호",
    "핸드폰": "휴대폰",
}
KOREAN_NEGATIONS = listed("안 못")
# Verbs that lean on a noun for their meaning. A name may hold them: 로그인 안 됨.
KOREAN_LIGHT = listed(
    "하다 되다 있다 없다 않다 받다 보다 가다 오다 나다 주다 들다 내다 쓰다 나오다 만들다 안되다 못하다"
)
KOREAN = KOREAN_LIGHT | listed(
    """같다 이렇다 그렇다 저렇다 어떻다 이러다 그러다 어쩌다 어떡하다 위하다 대하다 통하다 싶다 말다 알다 모르다 드리다
    바라다 알리다 시키다 지다 두다 보이다 때 정도 경우 생각 말 부분 관련 자체 이번 지금 현재 이후 이상 전 후 중 다음
    동안 부탁 진짜 정말 완전 너무 그냥 계속 좀 잘 더 다 또 왜 참 많이 아주 매우 제발 넘 걍 그리고 근데 안 못 뭐 거"""
)
# English nouns that a stemmer would take for forms of another word.
GERUNDS = listed(
    """parking rating booking building heating setting training lighting clothing housing meeting evening dressing
    serving shipping fitting acting ending coating listing bedding dining shopping styling writing timing topping"""
)
# A saved model keeps only what this many distinct comments share, so that it holds no single comment.
SHARED_BY = 5
