"""The words that stand for each field, as regular expressions in lower case.

A field has its general terms, whose denial settles it, and its particular ones: "no aspirin" leaves room for
another antiplatelet.
"""

CORONARY = "prior_cad"
_HEART = r"(?:coronary(?: artery| heart)?|ischa?emic heart|heart|cardiac|cardiovascular) disease|cad|chd|ihd"
CONDITIONS = {
    "hypertension": (
        r"(?<!pulmonary )(?<!portal )(?<!ocular )(?<!gestational )(?<!coat )"
        r"hypertensi(?:on|ve(?! (?:\w+ ){0,2}response))"
        r"|(?<!pulmonary )htn|hbp|(?-i:HT)(?!\W{0,3}\d)|(?:high|raised|elevated) (?:blood pressure|bp)",
        "",
    ),
    "diabetes": (
        r"(?<!gestational )(?<!pre-)(?<!pre )(?<!borderline )diabet(?:es(?! insipidus)(?: mellitus)?|ic)"
        r"|dm(?:[ -]?(?:[12]|ii?)(?!\d))?|t[12]dm?|n?iddm",
        "",
    ),
    "hypercholesterolaemia": (
        r"hyper-?cholesterola?emi[ac]|(?:hyper|dys)lipida?emi[ac]|hld?|hlp|hyperchol|hypercholesterol"
        r"|(?:high|raised|elevated) (?:serum |total )?(?:cholesterol|chol|lipids|ldl)"
        r"|(?:cholesterol|chol|lipids?) (?:is |are |was )?(?:high|raised|elevated)|(?:cholesterol|chol"
        r"|lipids)(?= ?(?:[:=-]? ?(?:y|yes|n|no)\b|[(+]))",
        "",
    ),
    CORONARY: (
        rf"(?<!valvular )(?<!congenital )(?<!structural )(?<!rheumatic )(?:{_HEART})|(?:cardiac"
        r"|coronary) (?:history|hx|events?)",
        r"(?:myocardial )?infarct(?:ion)?s?|a?mi|[ai]wmi|n?stemi|percutaneous coronary intervention"
        r"|(?:lima|coronary) graft(?:s|ing)?"
        r"|heart attacks?|coronary thrombosis|acs|acute coronary syndrome"
        r"|cabg(?: ?x ?\d)?|pci|ptca"
        r"|(?<!gastric )bypass(?: surgery| graft(?:s|ing)?)?|angioplasty|stent(?:s|ed|ing)?|revasculari[sz]ation"
        r"|(?:triple|three|two|single|multi)[- ]?vessel disease"
        r"|(?:lad|rca|lcx|circumflex|left main|coronary) (?:stenos[ie]s|lesion|occlusion)",
    ),
}
DRUGS = {
    "beta_blocker": (
        r"(?:beta|β|b)[- ]?(?:receptor |adrenergic )?block(?:ers?|ade)|bb",
        r"[a-z]{2,12}olol|metop|biso|carvedilol"
        r"|labetalol|sotalol|toprol|lopressor|tenormin|coreg|cardicor|bystolic|inderal|zebeta",
    ),
    "calcium_channel_blocker": (
        r"(?:calcium|ca)[- ](?:channel[- ])?(?:blockers?|antagonists?)|ccbs?",
        r"[a-z]{2,10}dipine|dilt(?:iazem)?|verapamil|norvasc|cardizem|adalat|tildiem|procardia|istin|calan",
    ),
    "ace_arb": (
        r"ace(?:[- ]?i| inhibitors?)? ?(?:/|or) ?arbs?",
        r"ace[- ]?(?:inhibitors?|is?)|arbs?|angiotensin[- ](?:ii )?(?:receptor (?:blocker|antagonist)"
        r"|converting[- ]enzyme inhibitor)s?"
        r"|[a-z]{3,10}pril|[a-z]{2,8}sartan|entresto|cozaar|diovan|zestril|tritace|prinivil|vasotec|benicar|avapro",
    ),
    "antiplatelet": (
        r"anti-?platelets?|dapt",
        r"aspirin|asa(?! (?:class|grade|i+\b|[1-4]\b))|acetylsalicylic acid|clopidogrel|ticagrelor"
        r"|prasugrel|dipyridamole(?! stress)|plavix|brilinta|effient|ecotrin",
    ),
    "nitrate": (
        r"nitrates?",
        r"isosorbide(?: (?:mono|di)nitrate)?|ismn|isdn|gtn|ntg|glyceryl trinitrate|nitroglycerine?|imdur"
        r"|nitrostat|nitrolingual",
    ),
    "statin": (r"statins?", r"[a-z]{2,7}vastatin|atorva|rosuva|simva|lipitor|crestor|zocor|pravachol"),
    "diuretic": (
        r"diuretics?|water (?:tablets?|pills?)",
        r"[a-z]{0,16}thiazides?|bendro|hctz"
        r"|f(?:uro|ru)semide|bumetanide|tora?semide|indapamide|chlort(?:h)?alidone|metolazone"
        r"|spironolactone|eplerenone|amiloride|co-amilo(?:fruse|zide)|lasix|bumex|aldactone",
    ),
}
FAMILY_HISTORY = r"family (?:history|hx|h/o)|fam hx|f/?hx?"
SUDDEN_DEATH = r"sudden (?:cardiac )?death|died suddenly|angina|heart (?:problems|trouble)"
CLOSE_KIN = (
    r"(?:father|mother|dad|mum|mom|brother|sister|sibling|parent|son|daughter|relative|twin)s?(?!-in-law)"
    r"|[pm]aternal"
)
OTHER_PEOPLE = (
    r"(?:grand(?:father|mother|parent)|uncle|aunt|cousin|wife|husband|partner|spouse|friend"
    r"|co-?worker)s?|\w+-in-law"
)
NO_DRUGS = (
    r"(?:no|nil|not (?:\w+ )?(?:on|taking)(?: any)?|(?:denies taking|does not take) any)"
    r" (?:(?:regular|current|cardiac|home|daily|or other|prescri\w+|cardiovascular) )*"
    r"(?:medications?|meds|medicines?|tablets|pills)"
    r"|(?:medications?|meds|drugs|medicines|drug history|dhx?|rx|treatment)"
    r" ?[:=?-]? ?(?:none|nil)|takes nothing"
)
NO_RISK_FACTORS = r"no (?:known )?(?:cardiac |cardiovascular |coronary |cv )?risk factors|risk factors ?: ?(?:none|nil)"
SMOKING = {
    "never": (
        r"never[- ](?:(?:been |having been )?(?:a )?smok(?:ed|er)|used tobacco|tobacco)|non-? ?smok(?:er|ing)"
        r"|lifelong abstainer"
    ),
    "former": (
        r"(?:ex|former|past|previous|prior|reformed)[- ]?(?:heavy |light |cigar\w* |pipe )?(?:smkr|smok(?:er|ing)"
        r"|tobacco(?: use)?|nicotine)|used to smoke"
        r"|(?:quit|stopped|gave up|given up|ceased|packed in) (?:the |his |her )?(?:smoking|tobacco|cigarettes|pipe)"
        r"|no longer smokes|last smoked|(?:previously|formerly) smoked"
    ),
    "current": (
        r"smok(?:e|er|es|ing|ed)|smkr|tob(?:acco)?|cigarettes?|cigs|(?:his|a) pipe|cigars"
        r"|roll-ups|ppd|pack[- ]years?"
    ),
}
_TEST = r"(?:stress |exercise |dobutamine )*(?:echo(?:cardiogra(?:m|phy))?|test|study|scan|repeat|dse|ese|se)"
# A result in so many words; and signs of ischaemia, which count as they are affirmed or denied.
VERDICT = (
    rf"(?:results?|verdict|images|outcome|conclusion|impression|interpretation|report|overall|summary|imaging|{_TEST})"
    r"(?: result| verdict)?(?: today| itself)?(?:(?:,[^,.]{1,20},|[^.;]{0,30}? (?:which|it|and)"
    r"| (?:on|in|for|of) [^.;,]{1,30}?)? (?:is|was|were|proved)| as| (?:done|performed)[^.;,]{0,20}? and"
    r"|(?:[^.;]{0,40}? )?(?:came back|(?:reported|read|interpreted) as|deemed"
    r"|judged))?\W{1,4}(?:\w+ly |therefore |again )?"
    r"(?P<after>positive|negative|normal|wnl|abnormal|pos\b|neg\b|[+-]ve)"
    r"(?! (?:lv|left|rest|base|bp|blood|ecg|valve|heart))"
    r"|(?<!false )(?<!false-)(?P<before>positive|negative|pos|neg|normal|abnormal|[+-]ve)"
    rf"(?:(?:,| and)? (?:low|high)-risk)? (?:{_TEST}\b|result|(?:\w+ )?stress|for (?:\w+ ){{0,2}}ischa?emia)"
)
_MOTION = r"(?:hypo|a|dys)kine(?:si[as]|tic)|r?wmas?|wall motion abnormalit(?:y|ies)|regional abnormality"
ISCHAEMIA = (
    rf"(?:inducible|reversible|stress-induced|exercise-induced) (?:\w+ ){{0,3}}?(?:ischa?emia|{_MOTION}|deterioration"
    r"|abnormalit(?:y|ies))"
    rf"|(?:new|bec[ao]mes?|developed|provoked|induced) (?:[\w-]+ ){{0,4}}?(?:{_MOTION})"
    r"|ischa?emia|(?<!non-)ischa?emic (?:response|myocardium|segments?|wall motion)|biphasic response"
)
INCONCLUSIVE = r"inconclusive|equivocal|non-?diagnostic|indeterminate|uninterpretable|no conclusion|abandoned"

# Phrases that come before, and after, a term.
DENIALS = (
    "no, not, n't, never, nil, without, w / o, denies, denied, denying, negative for, neg for, -ve for, free of, "
    "failed to show, failed to demonstrate, declined, declines, free "
    "from, absence of, neither, nor, none of, nobody, nothing, ran out of, run out of, off, stopped, discontinued, "
    "ceased, no longer",
    "denied, absent, ruled out, excluded, not present, not seen, not found, not demonstrated, not detected, not "
    "induced, not prescribed, not being taken, not taken, not used, never, negative, stopped, discontinued, ceased, "
    "withdrawn, free, "
    "naive",
)
NO_DENIALS = (
    "no change, never confirmed, not confirmed, not only, not well, not controlled, no doubt, not stopped, no side, "
    "no problems with"
)
DOUBTS = (
    "possible, possibly, probable, suspected, suspicion of, query, ?, rule out, r / o, exclude, evaluate, assess, "
    "investigate, evaluation of, evaluation for, assessment of, assessment for, investigation of, screen for, "
    "screening for, risk of, risk for, risk factors for, probability of, likelihood of, whether, if, unsure, unclear, "
    "consider, considering, recommend, recommended, suggest, suggests, suggesting, suggestive of, consistent with, "
    "advise, advised, will start, please start, please add, please would, plan to, plans to, will prescribe, would "
    "add, discussed, to add, will "
    "commence, begin, commence, offered, to start, should start, should be "
    "started, may, might, "
    "awaiting, planned, allergic to, allergy to, intolerant of, intolerant to, intolerance to, look for",
    "not obtained, to be arranged, not required, not available, nor excluded, not be excluded, not be ruled out, "
    "screen, screening, "
    "suspected, "
    "unknown, unclear, uncertain, not known, not recorded, not documented, not assessed, not stated, not excluded, "
    "allergy, intolerance, intolerant, recommended, advised, planned, considered, to be started",
)
